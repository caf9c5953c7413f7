// The relocation set of a collector that moves objects while the program runs, and where they have gone.

const MOVERS = ["the collector", "load barriers", "a pause"]; // As `recording/moves.py` numbers them.

const relocatedAt = (picture, start) => picture.relocated.find((region) => region.start === start);
const movesFrom = (picture, start) => picture.moves.filter((move) => move.source === start);
const movesInto = (picture, start) => picture.moves.filter((move) => move.destination === start);

/** The classes that a region gets if it is in the relocation set. */
function relocationMarks(picture, start) {
  const region = relocatedAt(picture, start);
  const isReused = region?.is_emptied && areaAt(picture, start)?.live_bytes === 0; // No marking has seen it.
  return { relocating: region && !region.is_emptied, emptied: region?.is_emptied, reused: isReused };
}

/** The starts of the regions that the chosen one has sent copies to, or has got copies from. */
function partnersOfChoice(side, picture) {
  const start = isChosenArea(side, chosen.part?.start) && chosen.part.start;
  return [
    ...movesFrom(picture, start).map((move) => move.destination),
    ...movesInto(picture, start).map((move) => move.source),
  ];
}

function summariseRelocation(picture) {
  if (!picture.relocated.length) return "No relocation set";
  const objects = (moves) => sum(moves, (move) => move.objects);
  const byBarriers = objects(picture.moves.filter((move) => MOVERS[move.mover] === "load barriers"));
  const emptied = sum(picture.relocated, (region) => region.is_emptied);
  const { areas, moves } = run.limits;
  return [
    `Relocation set: ${number(emptied)} of ${count(picture.relocated.length, "region")} emptied; `,
    `${count(objects(picture.moves), "object")} moved`,
    byBarriers > 0 && `, ${number(byBarriers)} by load barriers`,
    (picture.relocated.length === areas || picture.moves.length === moves) &&
      note(`There are more: a picture has ${number(areas)} regions, and ${number(moves)} streams of copies.`),
  ];
}

function describeRelocation(step, side, start) {
  const picture = pictureOf(step, side);
  const region = relocatedAt(picture, start);
  const describe = (way, end) => (move) => [
    `${count(move.objects, "object")} (${size(move.bytes)}) ${way} `,
    link(`region ${regionNumber(move[end])}`, () => choose({ side, start: move[end] })),
    `, by ${MOVERS[move.mover]}`,
  ];
  const remark = region?.is_emptied
    ? "The objects that it held when it was chosen have moved. Their forwarding is kept for as long as a slot may hold an old address."
    : "It is in the relocation set: each live object in it is moved before the program can use it.";
  return [
    region &&
      html(
        "p",
        {},
        relocationMarks(picture, start).reused && "It was freed, and now holds new objects. ",
        remark,
      ),
    picture.moves.length === run.limits.moves && note("This picture has only the first streams of copies."),
    list("Forwarding", movesFrom(picture, start).map(describe("to", "destination"))),
    list("Copies that it got", movesInto(picture, start).map(describe("from", "source"))),
  ];
}

/** The objects that have moved away from this stretch of the heap, while their forwarding is kept. */
const forwardedFrom = (picture, start, bytes) =>
  within(picture.objects, start, bytes, "original").filter((object) => !isBackground(object));

function drawOriginal(side, object) {
  return html(
    "button.object.original",
    {
      is: { chosen: chosen.part?.id === object.id },
      id: `${side}-original-${object.original}`,
      title: `${objectName(object)} was here, and is forwarded to ${hex(object.start)}`,
      style: `--share: ${Math.min(object.bytes / run.card_bytes, 1)}`,
      onclick: () => choose({ side, id: object.id }),
    },
    run.names?.[object.id] ?? className(object),
    html("small", {}, "moved"),
  );
}

/** What a slot holds besides the way to its target: an old address, or a colour. */
function remarkOnSlot(reference) {
  const notes = [
    reference.held !== reference.target && `still holds the old address, ${hex(reference.held)}`,
    reference.is_stale === 1 && "a load takes the slow path",
    run.colours[reference.bits],
  ].filter(Boolean);
  return notes.length > 0 && html("small", {}, ` (${notes.join("; ")})`);
}

function relocationLegend(step, entry) {
  return (
    picturesOf(step).some((picture) => picture.relocated.length > 0) && [
      entry("swatch.relocating", "to be emptied"),
      entry("swatch.emptied", "emptied, and forwarded"),
      picturesOf(step).some((each) =>
        each.relocated.some(({ start }) => relocationMarks(each, start).reused),
      ) && entry("swatch.emptied.reused", "forwarded, and in use again"),
      showsObjects(step)
        ? entry("object.original", "an object's old place")
        : entry("swatch.referrer", "linked to the chosen region by copies"),
    ]
  );
}
