// The recorded run, and what the reader has chosen of it. `viewer/model.py` describes the fields.

/** Turns each `{columns, rows}` back into a list of objects when it is first read. Most never are. */
function unpack(value) {
  if (Array.isArray(value)) return value.map(unpack);
  if (value === null || typeof value !== "object") return value;
  for (const [name, field] of Object.entries(value)) {
    if (Array.isArray(field?.columns)) {
      let rows;
      Object.defineProperty(value, name, {
        get: () => (rows ??= field.rows.map((cells) => named(field.columns, cells))),
      });
    } else {
      unpack(field);
    }
  }
  return value;
}

function named(columns, cells) {
  const row = {};
  columns.forEach((name, index) => (row[name] = cells[index]));
  return row;
}

const run = unpack(JSON.parse(byId("data").textContent));
const isDemo = "names" in run;
const hasRegions = run.region_bytes > 0;
const hasCards = run.card_states.length > 0;
const hasSpaces = run.spaces.length > 2; // The first is outside the heap.
const hasBarriers = Object.keys(run.barriers).length > 0;
const pauseByNumber = new Map(run.pauses.map((pause) => [pause.number, pause]));

const chosen = {
  step: 0,
  part: null, // Of the heap: {side, start, bytes} for some cards, {side, start} for an area, or {side, id}.
  line: null,
  isOwnLine: false, // The reader has chosen it, and not the page.
};

const currentStep = () => run.steps[chosen.step];
const pauseOf = (step) => (step.collection ? pauseByNumber.get(step.pauses_before) : null);
const stepOfPause = new Map(
  run.steps.flatMap((step, index) => (step.collection ? [[pauseOf(step), index]] : [])),
);
const pauseTitle = (pause) => `GC(${pause.id}) ${pause.title}`;
const longestOf = (pauses) => bestOf(pauses, (pause) => pause.ms);
const longestPause = !isDemo && run.pause_count > 1 && longestOf(run.pauses);
const evacuates = (pause) => pause.kind === "young" || pause.kind === "mixed";
const sidesOf = (step) => (step.collection ? ["before", "after"] : ["before"]);
const pictureOf = (step, side) => (side === "after" ? step.collection.after : step.before);
const picturesOf = (step) => sidesOf(step).map((side) => pictureOf(step, side));

const scansInPauses = !run.phases.length;
const NO_CARDS = { cells: [], cell_writers: [], masks: [], first_unmasked: 0, cards: [], writers: [] };
const scannedIn = (step, side) =>
  side === "before" && step.collection && scansInPauses ? step.collection.scanned : NO_CARDS;

const cardNumber = (address) => Math.floor((address - run.heap_start) / run.card_bytes);
const cardStart = (address) => run.heap_start + cardNumber(address) * run.card_bytes;
const regionNumber = (address) => Math.floor((address - run.heap_start) / run.region_bytes);
const within = (rows, start, bytes, key = "start") =>
  rows.filter((row) => start <= row[key] && row[key] < start + bytes);

/** The space or region that holds an address. A humongous object's `top` lies beyond its first region. */
function areaAt(picture, address) {
  const area = picture.areas[countWhile(picture.areas, (each) => each.bottom <= address) - 1];
  return area && address < Math.max(area.end, area.top) ? area : null;
}

const spaceOf = (area) => (area ? (run.spaces[area.space] ?? "unnamed") : "free");
/** In a heap of regions that has only one space, that space's name says nothing. */
const nameOf = (area) => (area && hasRegions && !hasSpaces ? "in use" : spaceOf(area));
const isYoung = (area) => run.young_spaces.includes(spaceOf(area));

/** The style sheet has four colours, named after the usual spaces. Any other space borrows one. */
const colourBySpace = chooseColours(["old", "survivor", "humongous", "eden"]);
const colourOf = (area) => colourBySpace.get(spaceOf(area)) ?? "free";

function chooseColours(colours) {
  const spaces = run.spaces.slice(1);
  const chosen = new Map(spaces.filter((name) => colours.includes(name)).map((name) => [name, name]));
  for (const name of spaces.filter((each) => !chosen.has(each))) {
    const wanted = run.young_spaces.includes(name) ? ["eden", "survivor"] : [];
    const unused = [...wanted, ...colours].find((colour) => ![...chosen.values()].includes(colour));
    chosen.set(name, unused ?? colours[chosen.size % colours.length]);
  }
  return chosen;
}

/** Whether the pause empties this old region. */
function isCollectedOld(step, side, area) {
  return (
    hasRegions &&
    side === "before" &&
    area &&
    !isYoung(area) &&
    step.collection &&
    pauseOf(step).kind !== "full" &&
    !run.phases.length &&
    !areaAt(step.collection.after, area.bottom)
  );
}

const MOST_LABELLED_REGIONS = 128; // Where there are more, each is a single cell.
const EMPTIEST_WHOLE_SPACE = 1 / 16;

/**
 * The *plots* are a picture's spaces, or the regions that are ever used. Each keeps its scale from step
 * to step, and is drawn as cells of `cellBytes`.
 */
const allAreas = run.steps.flatMap(picturesOf).flatMap((picture) => picture.areas);
const hasRememberedSets = allAreas.some((area) => area.remembered_cards >= 0);
const regionPlots = hasRegions ? plotRegions() : [];
const plotsOf = (picture) => (hasRegions ? regionPlots : picture.areas.map(plotSpace));

function plotRegions() {
  const total = run.heap_bytes / run.region_bytes;
  const used = new Set(total <= MOST_LABELLED_REGIONS ? range(total) : []);
  let recordedCell = run.card_bytes;
  for (const area of allAreas) {
    const last = regionNumber(Math.max(area.top, area.end) - 1);
    for (let region = regionNumber(area.bottom); region <= last; region++) used.add(region);
    recordedCell = Math.max(recordedCell, area.cell_bytes);
  }
  for (const picture of run.steps.flatMap(picturesOf))
    for (const region of picture.relocated) used.add(regionNumber(region.start));
  const cellBytes = Math.max(recordedCell, run.region_bytes / (used.size <= MOST_LABELLED_REGIONS ? 16 : 1));
  return [...used]
    .sort((one, other) => one - other)
    .map((region) => ({
      start: run.heap_start + region * run.region_bytes,
      bytes: run.region_bytes,
      cellBytes,
    }));
}

function plotSpace(space) {
  const sizeOf = (area) => area.end - area.bottom;
  const alike = allAreas.filter(
    (area) => area.space === space.space || (!hasCards && sizeOf(area) === sizeOf(space)),
  );
  const used = most(alike, (area) => area.drawn_bytes);
  const capacity = most(alike, sizeOf);
  const isNarrow = matchMedia("(max-width: 700px)").matches; // There the squares are larger, and so fewer.
  const cells = ({ eden: 128, survivor: 32 }[spaceOf(space)] ?? 256) / (isNarrow ? 4 : 1);
  // A space that stays nearly empty is cut short, so that what it does hold can be seen.
  const needed = Math.max(powerOfTwoFrom(used), cells * run.card_bytes);
  const bytes = needed < capacity * EMPTIEST_WHOLE_SPACE ? needed : capacity;
  return {
    start: space.bottom,
    bytes: Math.min(bytes, sizeOf(space)),
    mostBytes: bytes, // A space that changes its size keeps room for its largest.
    cellBytes: Math.max(powerOfTwoFrom(bytes / cells), run.card_bytes),
  };
}
