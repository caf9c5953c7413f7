// What is known of the chosen card, cell, object, space or region.

const MOST_ITEMS = 40;
const INVITATION = `Choose ${hasCards ? "a card, " : ""}an object or a ${hasRegions ? "region" : "space"}.`;

function cardsTitle(start, bytes) {
  const [first, last] = [cardNumber(start), cardNumber(start + bytes - 1)];
  return first === last ? `Card ${number(first)}` : `Cards ${number(first)} to ${number(last)}`;
}

const areaTitle = (start, area) =>
  hasRegions ? `Region ${regionNumber(start)}: ${nameOf(area)}` : `Space: ${spaceOf(area)}`;
const rememberedSet = (picture, area) =>
  picture.remembered.filter((part) => part.owner === (isYoung(area) ? 0 : area.bottom));

/** The first few of `total` items. */
function list(heading, items, total = items.length) {
  const shown = items.slice(0, MOST_ITEMS);
  return (
    total > 0 && [
      html("h4", {}, heading),
      html(
        "ul",
        {},
        shown.map((item) => html("li", {}, item)),
        total > shown.length && html("li.faint", {}, `and ${number(total - shown.length)} more`),
      ),
    ]
  );
}

/** What the panel shows until the reader chooses: a forwarded region, a card with a root, or a dirty one. */
function likelyChoice(step) {
  const scanned = scannedIn(step, "before");
  const isWritten = (card) => scanned.writers.some((writer) => writer.card === card.start);
  const card =
    scanned.cards.find((each) => each.roots && isWritten(each)) ??
    scanned.cards.find((each) => each.roots) ??
    step.before.dirty.cards.find((each) => !isYoung(areaAt(step.before, each.start)));
  const [move] = step.before.moves;
  if (move && !showsObjects(step)) return { side: "before", start: move.source, isGuess: true };
  return card ? { side: "before", start: card.start, bytes: run.card_bytes, isGuess: true } : null;
}

function drawDetails() {
  const [step, part] = [currentStep(), chosen.part];
  const moment = part && step.collection && html("small", {}, ` ${part.side} the pause`);
  const [title, ...body] = !part
    ? ["Details", html("p.faint", {}, INVITATION)]
    : "id" in part
      ? describeObject(step, part.side, objectWithId(pictureOf(step, part.side), part.id))
      : !part.bytes
        ? describeArea(step, part.side, part.start)
        : part.bytes > run.card_bytes
          ? describeCell(step, part.side, part.start, part.bytes)
          : describeCard(step, part.side, part.start);
  fill(
    byId("details"),
    html("h3", {}, title, moment),
    body,
    step.facts.length > 0 && [html("h4", {}, "The whole heap"), html("dl", {}, facts(step.facts))],
  );
}

const cardLink = (side, start) =>
  link(`card ${number(cardNumber(start))}`, () =>
    choose({ side, start: cardStart(start), bytes: run.card_bytes }),
  );

function areaLink(step, side, address) {
  const area = areaAt(pictureOf(step, side), address);
  const start = hasRegions ? run.heap_start + regionNumber(address) * run.region_bytes : area?.bottom;
  const text = (hasRegions && !hasSpaces ? "region" : spaceOf(area)) + (hasRegions ? ` ${regionNumber(address)}` : "");
  return start ? link(text, () => choose({ side, start })) : text;
}

function objectLink(step, side, start) {
  const object = objectAt(pictureOf(step, side), start);
  return object
    ? link(objectName(object), () => choose({ side, id: object.id }))
    : `freed memory at ${hex(start)}`;
}

/** `B.next` where the heap is small enough to know the holder, and otherwise the slot's offset on its card. */
function slotName(picture, slot) {
  const holder = picture.objects.find((object) => object.start <= slot && slot < object.start + object.bytes);
  if (!holder) return `slot +${slot - cardStart(slot)}`;
  const field = run.fields[holder.class_bits][slot - holder.start];
  const index = (slot - holder.start - run.first_element) / run.slot_bytes;
  return objectName(holder) + (field ? `.${field.split(".").pop()}` : ` [${index}]`);
}

/** The lines whose barriers dirtied some cards. */
function writersOf(step, side, start, bytes) {
  const rows = [...pictureOf(step, side).dirty.writers, ...scannedIn(step, side).writers];
  const lines = within(rows, start, bytes, "card").map((writer) => lineAt(writer.position));
  return [...new Set(lines)]
    .filter(Boolean)
    .map((line) => [lineLink(line), html("code", {}, line.text.trim())]);
}

function describeCard(step, side, start) {
  const picture = pictureOf(step, side);
  const [area, state] = [areaAt(picture, start), cardState(picture, start)];
  const [scan] = within(scannedIn(step, side).cards, start, 1);
  const writers = writersOf(step, side, start, 1);
  const roots = scan ? within(step.collection.roots, start, run.card_bytes, "slot") : [];
  const describeRoot = (root) => [
    `${slotName(picture, root.slot)} → `,
    root.class_bits
      ? objectAt(step.collection.after, root.target)
        ? objectLink(step, "after", root.target)
        : shortName(root.class_bits)
      : "null",
    root.class_bits > 0 && [", now ", areaLink(step, "after", root.target)],
  ];
  return [
    cardsTitle(start, run.card_bytes),
    html(
      "dl",
      {},
      facts([
        ["state", html("b", {}, state ?? "not listed")],
        side === "before" &&
          step.collection && ["afterwards", cardState(step.collection.after, start) ?? "not listed"],
        [hasRegions ? "region" : "space", areaLink(step, side, start)],
        ["starts at", hex(start)],
        scan && ["scanned", `yes: ${count(scan.roots, "root")}`],
      ]),
    ),
    html("p.faint", {}, remarkOnCard(area, state, scan, writers.length > 0)),
    list("Dirtied by", writers),
    list("Roots that it yielded", roots.map(describeRoot), scan?.roots ?? 0),
  ];
}

function remarkOnCard(area, state, isScanned, isWritten) {
  if (state === null) return "";
  if (state === "unused")
    return isScanned ? "Nothing lies on it now: a remembered set's entry was stale." : "";
  if (isYoung(area)) return "No pause reads the cards of young objects: it traces all that are live.";
  if (state === "clean")
    return isScanned ? "It is clean, but a remembered set or a second card table lists it." : "";
  return isWritten ? "" : "The collector dirtied it, not a barrier: it may refer to a young object.";
}

function listCards(step, side, start, bytes) {
  const cards = within([...pictureOf(step, side).dirty.cards, ...scannedIn(step, side).cards], start, bytes);
  return [
    list("Dirtied by", writersOf(step, side, start, bytes)),
    list(
      "Cards that are listed",
      [...new Set(cards.map((card) => card.start))].map((card) => cardLink(side, card)),
    ),
  ];
}

function describeCell(step, side, start, bytes) {
  const [dirty, scanned] = [pictureOf(step, side).dirty, scannedIn(step, side)];
  const total = (tally, name) => number(sum(within(tally.cells, start, bytes), (cell) => cell[name]));
  return [
    cardsTitle(start, bytes),
    html(
      "dl",
      {},
      facts([
        [hasRegions ? "region" : "space", areaLink(step, side, start)],
        ["dirty", total(dirty, "cards")],
        scanned !== NO_CARDS && ["scanned", total(scanned, "cards")],
        scanned !== NO_CARDS && ["roots found", total(scanned, "roots")],
      ]),
    ),
    listCards(step, side, start, bytes),
  ];
}

function describeArea(step, side, start) {
  const picture = pictureOf(step, side);
  const area = areaAt(picture, start);
  if (!area) return [areaTitle(start, area), describeRelocation(step, side, start)];
  const used = area.top - area.bottom;
  const total = (tally) =>
    number(
      sum(within(tally.cells, area.bottom, Math.max(area.top, area.end) - area.bottom), (cell) => cell.cards),
    );
  const reachable = within(picture.reachable, area.bottom, area.end - area.bottom);
  const describePart = (part) =>
    part.bytes === run.card_bytes
      ? [cardLink(side, part.start), " in ", areaLink(step, side, part.start)]
      : [`${count(part.cards, "card")} in `, areaLink(step, side, part.start)];
  const live = area.live_bytes
    ? `${size(area.live_bytes)}, or ${Math.round((100 * area.live_bytes) / used)}%, at the last marking`
    : "not yet marked";
  const remembered =
    area.remembered_cards < 0
      ? "none, as it is no candidate"
      : count(area.remembered_cards, "card") + (isYoung(area) ? ", for all young regions" : "");
  return [
    areaTitle(start, area),
    html(
      "dl",
      {},
      facts([
        ["starts at", hex(area.bottom)],
        ["used", occupancy(area)],
        hasRegions && (!isYoung(area) || area.live_bytes > 0) && ["live", live],
        picture.has_reachable && ["reachable", size(sum(reachable, (cell) => cell.bytes))],
        hasCards && ["dirty cards", total(picture.dirty)],
        hasCards && scannedIn(step, side) !== NO_CARDS && ["scanned", total(scannedIn(step, side))],
        hasRememberedSets && ["remembered", remembered],
      ]),
    ),
    isCollectedOld(step, side, area) && html("p", {}, "This pause frees it."),
    describeRelocation(step, side, start),
    hasRegions && list("Remembered set", rememberedSet(picture, area).map(describePart)),
    isCrowded && listCards(step, side, start, run.region_bytes),
  ];
}

function describeObject(step, side, object) {
  const picture = pictureOf(step, side);
  const earlierPlace = objectWithId(step.before, object.id)?.moved_from;
  const outgoing = picture.references.filter((each) => each.holder === object.start);
  const incoming = picture.references.filter((each) => each.target === object.start);
  return [
    objectName(object),
    html(
      "dl",
      {},
      facts([
        ["class", run.classes[object.class_bits]],
        ["size", size(object.bytes)],
        ["starts at", [hex(object.start), hasCards && [", ", cardLink(side, object.start)]]],
        [hasRegions ? "region" : "space", areaLink(step, side, object.start)],
        run.has_ages ? ["age", String(object.age)] : object.age > 0 && ["age bits", String(object.age)],
        ["reachable", object.is_reachable ? "yes" : "no"],
        earlierPlace > 0 && ["moved", `from ${hex(earlierPlace)}, while the program ran`],
        step.collection && ["this pause", describeMove(step, object.id)],
      ]),
    ),
    list(
      "Refers to",
      outgoing.map((each) => [
        `${slotName(picture, each.slot)} → `,
        objectLink(step, side, each.target),
        remarkOnSlot(each),
      ]),
    ),
    list(
      "Held by",
      incoming.map((each) => (each.holder ? objectLink(step, side, each.holder) : "a root")),
    ),
  ];
}

function describeMove(step, id) {
  const [before, after] = picturesOf(step).map((picture) => objectWithId(picture, id));
  if (!before) return "keeps it";
  if (!after) return step.collection.after.has_objects ? "frees it" : "not recorded";
  if (after.is_known_dead) return "finds it dead, and leaves it to be freed later";
  if (before.start === after.start) return "leaves it in place";
  return [
    "moves it from ",
    areaLink(step, "before", before.start),
    " to ",
    areaLink(step, "after", after.start),
  ];
}
