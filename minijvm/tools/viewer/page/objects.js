// A small heap: each object on the card where it starts, with arrows for references and moves.
// Where there is no card table, a "card" is just a stretch of that size, labelled with its address.

const ALL_CARDS_UP_TO = 32; // A larger heap shows only the cards that something happens on.
const ALL_ARROWS_UP_TO = 20;
const ALL_MOVES_UP_TO = 4;

const objectAt = (picture, start) => picture.objects.find((object) => object.start === start);
const objectWithId = (picture, id) => picture.objects.find((object) => object.id === id);
const withoutPackage = (name) => name.replace(/^.*[.$](?=\D)/, "");
const shortName = (bits) => withoutPackage(run.classes[bits]);

function className(object) {
  return shortName(object.class_bits).replace("[]", object.length < 0 ? "[]" : `[${object.length}]`);
}

/** The objects that the VM makes for itself get no label. In a demo, that is all but the lettered nodes. */
const isBackground = (object) =>
  isDemo ? shortName(object.class_bits) !== "Node" : object.is_background === 1;
const objectName = (object) => run.names?.[object.id] ?? `${className(object)} #${object.id}`;

const showsAll = run.heap_bytes / run.card_bytes <= ALL_CARDS_UP_TO;
const isAtFault = (step, object) => [step.fault?.holder, step.fault?.target].includes(object.start);
const movedBy = (step) =>
  step.before.objects.filter((each) => each.moved_to && each.moved_to !== each.start && !isBackground(each));

/** Each reference of the program's objects, as `[holder, target, reference]`. */
const referencesIn = (picture) =>
  picture.references
    .map((each) => [objectAt(picture, each.holder), objectAt(picture, each.target), each])
    .filter(([holder, target]) => holder && target && !isBackground(holder));

function notesOnObjects(step) {
  const moves = [
    movedBy(step),
    ...picturesOf(step).map((each) => forwardedFrom(each, run.heap_start, Infinity)),
  ];
  const hasManyArrows =
    picturesOf(step).some((picture) => referencesIn(picture).length > ALL_ARROWS_UP_TO) ||
    moves.some((objects) => objects.length > ALL_MOVES_UP_TO);
  return [
    !showsAll &&
      note(
        `Only the ${hasCards ? "cards" : "stretches"} on which something happens are drawn, and not to scale.`,
      ),
    hasManyArrows && note("There are too many arrows to draw. Choose an object to see its own."),
  ];
}

function drawObjects(step, side) {
  const picture = pictureOf(step, side);
  const eventful = [
    picture.objects.filter((object) => !isBackground(object) || isAtFault(step, object)),
    step.fault?.holder ? [{ start: step.fault.slot }] : [],
    forwardedFrom(picture, run.heap_start, Infinity).map((object) => ({ start: object.original })),
    picture.dirty.cards.filter((card) => !isYoung(areaAt(picture, card.start))),
    scannedIn(step, side).cards,
  ].flat();
  const starts = showsAll
    ? range(run.heap_bytes / run.card_bytes).map((card) => run.heap_start + card * run.card_bytes)
    : [...new Set(eventful.map((row) => cardStart(row.start)))].sort((one, other) => one - other);
  const isShown = (plot) =>
    showsAll ||
    !hasRegions ||
    picturesOf(step).some((each) => areaAt(each, plot.start) || relocatedAt(each, plot.start));
  return html(
    "div.small-heap",
    { is: { whole: showsAll, abreast: hasRegions && !showsAll } },
    plotsOf(picture)
      .filter(isShown)
      .map((plot) => {
        const area = areaAt(picture, plot.start);
        const cards = starts.filter(
          (start) =>
            cardStart(plot.start) <= start && start < (hasRegions ? plot.start + plot.bytes : area.end),
        );
        return html(
          `div.area.${colourOf(area)}`,
          {
            is: { collected: isCollectedOld(step, side, area), ...relocationMarks(picture, plot.start) },
            style: `--cards: ${cards.length}`,
          },
          areaLabel(
            side,
            plot,
            area,
            html("b", {}, nameOf(area)),
            html(
              "small",
              {},
              hasRegions ? `region ${regionNumber(plot.start)}` : showsAll ? "" : occupancy(picture, area),
            ),
          ),
          html(
            "div.cards",
            {},
            cards.map((start) => drawCard(step, side, start, area)),
          ),
        );
      }),
  );
}

function drawCard(step, side, start, area) {
  const picture = pictureOf(step, side);
  // Two areas may share a stretch, if they do not end on the edges of cards.
  const objects = within(picture.objects, start, run.card_bytes).filter(
    (object) => hasRegions || areaAt(picture, object.start) === area,
  );
  const holds = html(
    "div.holds",
    {},
    objects.map((object) => drawObject(step, side, object)),
    forwardedFrom(picture, start, run.card_bytes).map((object) => drawOriginal(side, object)),
  );
  if (!hasCards) return html("div.card", {}, holds, html("div.state", {}, html("small", {}, hex(start))));
  const [state, unread] = [cardState(picture, start) ?? "?", isYoung(areaAt(picture, start))];
  const scanned = findCard(scannedIn(step, side), area, start);
  const words = state === "unused" ? "" : unread ? `(${state})` : state;
  return html(
    "div.card",
    {},
    holds,
    html(
      "button.state",
      {
        is: {
          dirty: !["clean", "young", "unused"].includes(state),
          unread,
          scanned,
          chosen: holdsChoice(side, start, run.card_bytes),
          blamed: step.fault?.card_state && faultMarks(step, start, run.card_bytes).holder,
        },
        title: cardsTitle(start, run.card_bytes),
        onclick: () => choose({ side, start, bytes: run.card_bytes }),
      },
      html("small", {}, number(cardNumber(start))),
      ` ${words}`,
      scanned && html("small", {}, " scanned"),
    ),
  );
}

function drawObject(step, side, object) {
  const picture = pictureOf(step, side);
  const area = areaAt(picture, object.start);
  const root = picture.references.some((each) => !each.holder && each.target === object.start);
  const dangles =
    object.is_reachable === 1 &&
    picture.references.some((each) => each.holder === object.start && !objectAt(picture, each.target));
  const is = {
    dangles,
    garbage: !object.is_reachable,
    root,
    background: isBackground(object) && !isAtFault(step, object),
    holder: object.start === step.fault?.holder,
    target: object.start === step.fault?.target,
    chosen: chosen.part?.id === object.id,
  };
  is.quiet = is.background && !is.chosen;
  return html(
    `button.object.${colourOf(area)}`,
    {
      is,
      id: `${side}-${object.start}`,
      title: `${objectName(object)}, ${size(object.bytes)}`,
      style: `--share: ${Math.min(object.bytes / run.card_bytes, 1)}`,
      onclick: () => choose({ side, id: object.id }),
    },
    !is.background && [
      run.names?.[object.id] ?? className(object),
      run.has_ages && spaceOf(area) === "survivor" && html("small", {}, `age ${object.age}`),
      object.is_marked === 1 && html("small", {}, "marked"),
      object.is_known_dead === 1 && html("small", {}, "found dead"),
      is.holder && html("small", {}, "holder"),
      is.target && html("small", {}, targetTitle(step.fault)),
      dangles && html("small", {}, "→ freed!"),
    ],
  );
}

/** Drawn over the panes once they are laid out. Where arrows are many, only the chosen object has them. */
function drawArrows(step) {
  const heap = byId("heap");
  const origin = heap.getBoundingClientRect();
  const arrow = (kind, from, to, isChosen) =>
    byId(from) &&
    byId(to) &&
    curvedArrow(kind, byId(from).getBoundingClientRect(), byId(to).getBoundingClientRect(), origin, isChosen);
  const isChosen = (object) => chosen.part?.id === object.id;
  const arrows = sidesOf(step).map((side) => {
    const picture = pictureOf(step, side);
    const pairs = referencesIn(picture);
    const isWanted = ([holder, target, { slot }]) =>
      slot === step.fault?.slot ||
      isChosen(holder) ||
      isChosen(target) ||
      (holdsChoice(side, cardStart(slot), run.card_bytes) && isYoung(areaAt(picture, target.start)));
    const oldPlace = (object) => `${side}-original-${object.original}`;
    const drawReference = (pair) => {
      const [holder, target, reference] = pair;
      const to = reference.held === target.original ? oldPlace(target) : `${side}-${target.start}`;
      const kind = reference.slot === step.fault?.slot ? ".blamed" : reference.is_stale ? ".stale" : "";
      return arrow(`reference${kind}`, `${side}-${holder.start}`, to, isWanted(pair));
    };
    const forwarded = forwardedFrom(picture, run.heap_start, Infinity);
    return [
      pairs.filter((pair) => pairs.length <= ALL_ARROWS_UP_TO || isWanted(pair)).map(drawReference),
      forwarded
        .filter((object) => forwarded.length <= ALL_MOVES_UP_TO || isChosen(object))
        .map((object) => arrow("move", oldPlace(object), `${side}-${object.start}`, isChosen(object))),
    ];
  });
  const moved = movedBy(step);
  const moves = moved
    .filter((object) => moved.length <= ALL_MOVES_UP_TO || isChosen(object))
    .map((object) => arrow("move", `before-${object.start}`, `after-${object.moved_to}`, isChosen(object)));
  heap.append(svg("svg.arrows", {}, moves, arrows));
}

function curvedArrow(kind, from, to, origin, isChosen) {
  const centre = (box) => box.left + box.width / 2 - origin.left;
  const [x1, x2] = [centre(from) + 6, centre(to) - 6];
  const isLevel = Math.abs(from.top - to.top) < 8;
  const goesDown = to.top > from.top;
  const y1 = (!isLevel && goesDown ? from.bottom : from.top) - origin.top;
  const y2 = (isLevel || goesDown ? to.top : to.bottom) - origin.top;
  const bend = Math.min(12 + Math.hypot(x2 - x1, y2 - y1) / 12, 50);
  const [leaves, arrives] = [!isLevel && goesDown ? 1 : -1, isLevel || goesDown ? -1 : 1];
  const base = y2 + arrives * 9; // Of the arrow's head.
  return svg(
    `g.${kind}`,
    { is: { chosen: isChosen } },
    svg("path.shaft", {
      d: `M${x1} ${y1}C${x1} ${y1 + leaves * bend} ${x2} ${base + arrives * bend} ${x2} ${base}`,
    }),
    svg("path.head", { d: `M${x2} ${y2}L${x2 - 5} ${base}H${x2 + 5}Z` }),
  );
}
