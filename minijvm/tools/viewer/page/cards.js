// What a picture knows of single cards. It counts them all, but it lists only some; see `recording/tallies.py`.

const CARDS_PER_MASK = 31;
const MOST_CARD_LINKS = 200;

const cardsOfMask = (mask) =>
  range(CARDS_PER_MASK)
    .filter((bit) => (mask.bits >> bit) & 1)
    .map((bit) => ({ start: mask.start + bit * run.card_bytes, value: mask.value }));

/** The cards of a tally that are known one by one, in a stretch of the heap. */
function knownCards(tally, start, bytes) {
  const reach = CARDS_PER_MASK * run.card_bytes;
  const cards = [...within(tally.masks, start - reach, bytes + reach).flatMap(cardsOfMask), ...tally.cards];
  return [...new Map(within(cards, start, bytes).map((card) => [card.start, card])).values()];
}

const countCards = (tally, start, bytes, field = "cards") =>
  sum(within(tally.cells, start, bytes), (cell) => cell[field]);

/** The start and size of the recorded cell that a card was counted in. */
const cellAround = (area, start) => [start - ((start - area.bottom) % area.cell_bytes), area.cell_bytes];

/** A card's row. It is false if the tally does not have the card, and null if that is not recorded. */
function findCard(tally, area, start) {
  const [card] = knownCards(tally, start, 1);
  if (card || !area || !tally.first_unmasked || start < tally.first_unmasked) return card ?? false;
  const cell = cellAround(area, start);
  return countCards(tally, ...cell) > knownCards(tally, ...cell).length ? null : false;
}

/** A card's state, or null if it lies among dirty cards that were only counted. */
function cardState(picture, start) {
  const area = areaAt(picture, start);
  if (!area || start >= area.top) return "unused";
  const card = findCard(picture.dirty, area, start);
  if (card !== false) return card && run.card_states[card.value];
  return run.card_states.includes("young") && isYoung(area) ? "young" : "clean";
}

function cardsTitle(start, bytes) {
  const [first, last] = [cardNumber(start), cardNumber(start + bytes - 1)];
  return first === last ? `Card ${number(first)}` : `Cards ${number(first)} to ${number(last)}`;
}

const cardsLink = (side, start, bytes) =>
  link(cardsTitle(start, bytes).toLowerCase(), () => choose({ side, start, bytes }));
const cardLink = (side, address) => cardsLink(side, cardStart(address), run.card_bytes);

/** The dirty and the scanned cards, each with its adjective. */
const talliesOf = (step, side) => [
  [pictureOf(step, side).dirty, "dirty"],
  [scannedIn(step, side), "scanned"],
];

function describeWriter(position, share) {
  const { lines_of_card: ofCard, lines_of_cell: ofCell } = run.limits;
  const line = position in run.positions && lineAt(position);
  return line
    ? [lineLink(line), share, html("code", {}, line.text.trim())]
    : ["other lines", note(`A card names its first ${ofCard} lines, and a square its first ${ofCell}.`)];
}

/** The lines whose barriers dirtied the cards of whole cells, with the number of cards for each. */
function listWriters(step, side, start, bytes) {
  const shares = new Map();
  const cardsIn = ([tally]) => countCards(tally, start, bytes);
  const tallies = talliesOf(step, side).sort((one, other) => cardsIn(other) - cardsIn(one));
  if (isYoung(areaAt(pictureOf(step, side), start)))
    return cardsIn(tallies[0]) > 0 && note("No pause reads young cards, so their lines are not added up.");
  const shareOf = (each, cards) => ` on ${number(cards)} of ${count(cardsIn(each), `${each[1]} card`)}`;
  for (const each of tallies) {
    const byLine = Map.groupBy(within(each[0].cell_writers, start, bytes), (row) => row.position);
    for (const [position, rows] of byLine)
      if (!shares.has(position))
        shares.set(
          position,
          shareOf(
            each,
            sum(rows, (row) => row.cards),
          ),
        );
  }
  const unwritten = cardsIn(tallies[0]) - countCards(tallies[0][0], start, bytes, "written_cards");
  return list("Dirtied by", [
    ...[...shares].map(([position, share]) => describeWriter(position, share)),
    ...(shares.size && unwritten ? [["no line since the last pause", shareOf(tallies[0], unwritten)]] : []),
  ]);
}

function listCards(step, side, start, bytes) {
  const [dirty, scanned] = talliesOf(step, side).map(([tally]) => tally);
  const known = [dirty, scanned].flatMap((tally) => knownCards(tally, start, bytes));
  const starts = [...new Set(known.map((card) => card.start))].sort((one, other) => one - other);
  const total = Math.max(starts.length, countCards(dirty, start, bytes), countCards(scanned, start, bytes));
  const links = starts.slice(0, MOST_CARD_LINKS).map((card) => cardLink(side, card));
  const heading = scanned === NO_CARDS ? "Dirty cards" : "Dirty or scanned cards";
  return [
    listWriters(step, side, start, bytes),
    list(heading, links, total, "counted, but too many to list"),
  ];
}

function describeCell(step, side, start, bytes) {
  const [dirty, scanned] = talliesOf(step, side).map(([tally]) => tally);
  return [
    cardsTitle(start, bytes),
    factList([
      [hasRegions ? "region" : "space", areaLink(step, side, start)],
      ["dirty", number(countCards(dirty, start, bytes))],
      scanned !== NO_CARDS && ["scanned", number(countCards(scanned, start, bytes))],
      scanned !== NO_CARDS && ["roots found", number(countCards(scanned, start, bytes, "roots"))],
    ]),
    listCards(step, side, start, bytes),
  ];
}

/** What is known of a card that was only counted: how many of its neighbours are in the tally too. */
function describeOdds(tally, adjective, area, start) {
  const [first, bytes] = cellAround(area, start);
  const cards = `${number(countCards(tally, first, bytes))} of the ${number(bytes / run.card_bytes)} cards`;
  return note(`${cards} around it are ${adjective}. So many in the heap are, that these were only counted.`);
}

function describeState(picture, start) {
  const state = cardState(picture, start);
  return state ? html("b", {}, state) : describeOdds(picture.dirty, "dirty", areaAt(picture, start), start);
}

function describeCard(step, side, start) {
  const [picture, scanned] = [pictureOf(step, side), scannedIn(step, side)];
  const [area, state] = [areaAt(picture, start), cardState(picture, start)];
  const scan = findCard(scanned, area, start);
  const cell = area && cellAround(area, start);
  const isOwnCell = area?.cell_bytes === run.card_bytes && !isYoung(area);
  const isListed = [picture.dirty, scanned].some((tally) => within(tally.cards, start, 1).length > 0);
  const writers = [picture.dirty, scanned].flatMap((tally) =>
    isOwnCell ? within(tally.cell_writers, start, 1) : within(tally.writers, start, 1, "card"),
  );
  const positions = [...new Set(writers.map((row) => row.position))];
  const rootCount = isOwnCell ? countCards(scanned, start, 1, "roots") : scan?.roots;
  const roots = scan ? within(step.collection.roots, start, run.card_bytes, "slot") : [];
  const isCut = !isListed && !isOwnCell && (scan !== false || findCard(picture.dirty, area, start) !== false);
  return [
    cardsTitle(start, run.card_bytes),
    factList([
      ["state", describeState(picture, start)],
      side === "before" && step.collection && ["afterwards", describeState(step.collection.after, start)],
      [hasRegions ? "region" : "space", areaLink(step, side, start)],
      ["starts at", hex(start)],
      scan && ["scanned", rootCount === undefined ? "yes" : `yes: ${count(rootCount, "root")}`],
      scan === null && ["scanned", describeOdds(scanned, "scanned", area, start)],
    ]),
    isCut
      ? note(
          `A picture has the lines and roots of about ${run.limits.cards} single cards. This one counts among `,
          cardsLink(side, ...cell),
          ".",
        )
      : html("p.faint", {}, remarkOnCard(area, state, scan, positions.length > 0)),
    list(
      "Dirtied by",
      positions.map((position) => describeWriter(position)),
    ),
    list(
      "Roots that it yielded",
      roots.map((root) => describeRoot(step, root)),
      rootCount ?? 0,
      `a picture lists about ${run.limits.cards} roots`,
    ),
  ];
}

function describeRoot(step, { slot, target, class_bits: bits }) {
  const name = `${slotName(step.before, slot)} → `;
  if (!bits) return [name, "null"];
  const object = objectAt(step.collection.after, target)
    ? objectLink(step, "after", target)
    : shortName(bits);
  return [name, object, ", now ", areaLink(step, "after", target)];
}

function remarkOnCard(area, state, isScanned, isWritten) {
  if (state === "unused")
    return isScanned ? "Nothing lies on it now: a remembered set's entry was stale." : "";
  if (isYoung(area)) return "The collector never reads the cards of young objects: it traces all that live.";
  if (state === "clean")
    return isScanned ? "It is clean, but a remembered set or a second card table lists it." : "";
  return isWritten ? "" : "The collector dirtied it, not a barrier: it may refer to a young object.";
}
