// What is known of the chosen card, cell, object, space or region.

const areaTitle = (start, area) =>
  hasRegions ? `Region ${regionNumber(start)}: ${nameOf(area)}` : `Space: ${spaceOf(area)}`;
const rememberedSet = (picture, area) =>
  picture.remembered.filter((part) => part.owner === (isYoung(area) ? 0 : area.bottom));

/** What the panel shows until the reader chooses: a forwarded region, a telling card, or the fullest area. */
function likelyChoice(step) {
  if (step.fault) return null;
  const scanned = scannedIn(step, "before");
  const isWritten = (card) => scanned.writers.some((writer) => writer.card === card.start);
  const card =
    scanned.cards.find((each) => each.roots && isWritten(each)) ??
    scanned.cards.find((each) => each.roots) ??
    step.before.dirty.cards.find((each) => !isYoung(areaAt(step.before, each.start)));
  const [move] = step.before.moves;
  if (move && !showsObjects(step)) return { side: "before", start: move.source, isGuess: true };
  if (card) return { side: "before", start: card.start, bytes: run.card_bytes, isGuess: true };
  const fullest = !showsObjects(step) && bestOf(step.before.areas, (area) => area.top - area.bottom);
  return fullest ? { side: "before", start: fullest.bottom, isGuess: true } : null;
}

function drawDetails() {
  const [step, part] = [currentStep(), chosen.part];
  const moment = part && step.collection && html("small", {}, ` ${part.side} the pause`);
  const [title, ...body] = describeChoice(step, part);
  fill(
    byId("details"),
    html("h3", {}, title, moment),
    part &&
      step.fault &&
      html(
        "p",
        {},
        link("Back to the fault", () => choose(null)),
      ),
    body,
    step.facts.length > 0 && [html("h4", {}, "The whole heap"), factList(step.facts)],
    describeLeadUp(chosen.step),
  ).scrollTop = 0;
}

function describeChoice(step, part) {
  if (!part) return step.fault ? describeFault(step) : ["Details", html("p.faint", {}, invitation(step))];
  const { side, start, bytes, id } = part;
  if ("id" in part) return describeObject(step, side, objectWithId(pictureOf(step, side), id));
  if (!bytes) return describeArea(step, side, start);
  return bytes > run.card_bytes ? describeCell(step, side, start, bytes) : describeCard(step, side, start);
}

function invitation(step) {
  const things = [
    hasCards && "a card",
    showsObjects(step) && "an object",
    hasRegions ? "a region" : "a space",
  ];
  return `Choose ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(things.filter(Boolean))}.`;
}

function areaLink(step, side, address) {
  const area = areaAt(pictureOf(step, side), address);
  const start = hasRegions ? run.heap_start + regionNumber(address) * run.region_bytes : area?.bottom;
  const text =
    (hasRegions && !hasSpaces ? "region" : spaceOf(area)) + (hasRegions ? ` ${regionNumber(address)}` : "");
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

/** A region's remembered set, and why it is not listed in full if it is not. */
function describeRememberedSet(step, side, area) {
  const picture = pictureOf(step, side);
  const parts = rememberedSet(picture, area);
  const describePart = (part) => [
    part.bytes === run.card_bytes ? cardLink(side, part.start) : count(part.cards, "card"),
    " in ",
    areaLink(step, side, part.start),
  ];
  const rest = area.remembered_cards - sum(parts, (part) => part.cards);
  const items = [
    ...parts.map(describePart),
    ...(rest > 0 ? [`${count(rest, "card")} in other regions`] : []),
  ];
  const isCut = rest > 0 || parts.some((part) => part.bytes !== run.card_bytes);
  return [
    list("Remembered set", items),
    isCut &&
      note(
        `This picture has room for ${count(picture.rows_per_set, "line")} of each set.`,
        " Cards that do not fit are counted, but not listed one by one.",
      ),
  ];
}

function describeArea(step, side, start) {
  const picture = pictureOf(step, side);
  const area = areaAt(picture, start);
  if (!area) return [areaTitle(start, area), describeRelocation(step, side, start)];
  const used = area.top - area.bottom;
  const bytes = Math.max(area.top, area.end) - area.bottom;
  const total = (tally) => number(countCards(tally, area.bottom, bytes));
  const reachable = within(picture.reachable, area.bottom, area.end - area.bottom);
  const live = area.live_bytes
    ? `${size(area.live_bytes)}, or ${Math.round((100 * area.live_bytes) / used)}%, at the last marking`
    : "not yet marked";
  const remembered =
    area.remembered_cards < 0
      ? "none, as it is no candidate"
      : count(area.remembered_cards, "card") + (isYoung(area) ? ", for all young regions" : "");
  return [
    areaTitle(start, area),
    factList([
      ["starts at", hex(area.bottom)],
      ["used", occupancy(picture, area)],
      hasRegions && (!isYoung(area) || area.live_bytes > 0) && ["live", live],
      picture.has_reachable && ["reachable", size(sum(reachable, (cell) => cell.bytes))],
      hasCards && ["dirty cards", total(picture.dirty)],
      hasCards && scannedIn(step, side) !== NO_CARDS && ["scanned", total(scannedIn(step, side))],
      hasRememberedSets && ["remembered", remembered],
    ]),
    isCollectedOld(step, side, area) && html("p", {}, "This pause frees it."),
    describeRelocation(step, side, start),
    area.remembered_cards > 0 && describeRememberedSet(step, side, area),
    hasCards && (hasRegions ? listCards : listWriters)(step, side, area.bottom, bytes),
  ];
}

function describeObject(step, side, object) {
  const picture = pictureOf(step, side);
  const earlierPlace = objectWithId(step.before, object.id)?.moved_from;
  const outgoing = picture.references.filter((each) => each.holder === object.start);
  const incoming = picture.references.filter((each) => each.target === object.start);
  return [
    objectName(object),
    factList([
      ["class", run.classes[object.class_bits]],
      ["size", size(object.bytes)],
      ["starts at", [hex(object.start), hasCards && [", ", cardLink(side, object.start)]]],
      [hasRegions ? "region" : "space", areaLink(step, side, object.start)],
      run.has_ages ? ["age", String(object.age)] : object.age > 0 && ["age bits", String(object.age)],
      ["reachable", object.is_reachable ? "yes" : "no"],
      earlierPlace > 0 && ["moved", `from ${hex(earlierPlace)}, while the program ran`],
      step.collection && ["this pause", describeMove(step, object.id)],
    ]),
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
