// The heap before and after a pause: its spaces or regions, with their cards or with what is reachable.

const showsObjects = (step) =>
  byId("as-objects").checked && picturesOf(step).every((picture) => picture.has_objects);

function drawHeap() {
  const step = currentStep();
  const drawPlots = showsObjects(step) ? drawObjects : hasRegions ? drawRegions : drawSpaces;
  const panes = sidesOf(step).map((side) => {
    const picture = pictureOf(step, side);
    const dirty = sum(
      picture.dirty.cells.filter((cell) => !isYoung(areaAt(picture, cell.start))),
      (cell) => cell.cards,
    );
    const summary = hasCards ? `${count(dirty, "dirty card")} in old` : `${size(picture.used_bytes)} in use`;
    return html(
      `div.pane.${side}`,
      {},
      html(
        "h3",
        {},
        step.collection && (side === "before" ? "Before " : "After "),
        html("small", {}, summary),
      ),
      run.phases.length > 0 &&
        run.region_bytes > 0 &&
        html("p.relocation.faint", {}, summariseRelocation(picture)),
      drawPlots(step, side),
    );
  });
  fill(byId("heap"), panes);
  byId("objects-choice").hidden = !picturesOf(step).every((picture) => picture.has_objects);
  drawHeapLegend(step);
  fill(byId("heap-notes"), showsObjects(step) ? notesOnObjects(step) : notesOnCells(step));
  if (showsObjects(step)) drawArrows(step); // Last, since the rest may bring a scroll bar.
}

function notesOnCells(step) {
  const { objects, references, reachable, areas } = run.limits;
  const lacks = (field) => picturesOf(step).some((picture) => !picture[field]);
  const unlisted = most(picturesOf(step), (picture) => picture.unlisted_areas);
  const isUnread = step.fault && !step.fault.target_name;
  return [
    isUnread && note("At this kind of fault no object is read, since the heap may be broken or in use."),
    !isUnread &&
      lacks("has_objects") &&
      note(`Objects are drawn only up to ${objects} of them, with ${number(references)} references.`),
    !isUnread &&
      !hasCards &&
      !hasRegions &&
      lacks("has_reachable") &&
      note(
        `What is reachable is traced only up to ${number(reachable)} objects`,
        stepOfPause.size < run.pause_count ? ", and not before a short pause outside the even sample." : ".",
      ),
    picturesOf(step).some(hasGaps) && note("Free gaps lie below the top, and are drawn like garbage."),
    unlisted > 0 &&
      note(
        `Only the lowest ${number(areas)} regions in use are recorded: ${number(unlisted)} more look free.`,
      ),
  ];
}

const isChosenArea = (side, start) =>
  chosen.part?.side === side && chosen.part.start === start && !chosen.part.bytes;
const holdsChoice = (side, start, bytes) =>
  chosen.part?.side === side &&
  chosen.part.bytes &&
  start <= chosen.part.start &&
  chosen.part.start < start + bytes;

/** Adds up a field of the recorded cells, by the start of the plot's cell that they lie in. */
function joinCells(plots, cells, field) {
  const joined = new Map();
  let plot = 0;
  for (const cell of cells) {
    while (plot + 1 < plots.length && plots[plot + 1].start <= cell.start) plot++;
    const start = cell.start - ((cell.start - plots[plot].start) % plots[plot].cellBytes);
    joined.set(start, (joined.get(start) ?? 0) + cell[field]);
  }
  return joined;
}

const cellStarts = (plot) =>
  range(Math.ceil(plot.bytes / plot.cellBytes)).map((index) => plot.start + index * plot.cellBytes);
/** The share of a cell that lies below its area's top. */
const usedShare = (area, start, bytes) => (area ? Math.min(Math.max((area.top - start) / bytes, 0), 1) : 0);
const cellPainter = (step, side) => (hasCards ? cardPainter : reachablePainter)(step, side);

/** Returns a function that draws a plot's cells. Each fills up with its share of reachable bytes. */
function reachablePainter(step, side) {
  const picture = pictureOf(step, side);
  const reachable = joinCells(plotsOf(picture), picture.reachable, "bytes");
  return (plot, area) =>
    cellStarts(plot).map((start) => {
      const bytes = reachable.get(start) ?? 0;
      const used = run.has_own_areas ? usedShare(area, start, plot.cellBytes) : 0;
      return html(isCrowded ? "button.cell" : "div.cell", {
        is: { used, reachable: bytes, ...faultMarks(step, start, plot.cellBytes) },
        title: hex(start) + (picture.has_reachable ? `: ${count(bytes, "byte")} reachable` : ""),
        style: `--share: ${bytes / plot.cellBytes}; --used: ${used}`,
      });
    });
}

/** Returns a function that draws a plot's cells. A dirty cell fills up with its share of dirty cards. */
function cardPainter(step, side) {
  const picture = pictureOf(step, side);
  const [dirtyCards, scannedCards] = [picture.dirty, scannedIn(step, side)].map((tally) =>
    joinCells(plotsOf(picture), tally.cells, "cards"),
  );
  return (plot, area) =>
    cellStarts(plot).map((start) => {
      const bytes = plot.cellBytes;
      const [dirty, scanned] = [dirtyCards.get(start) ?? 0, scannedCards.get(start) ?? 0];
      const share = (dirty * run.card_bytes) / bytes;
      const [used, marks] = [usedShare(area, start, bytes), faultMarks(step, start, bytes)];
      const isChosen = holdsChoice(side, start, bytes);
      // The arrow keys pass over the cells of a region that have nothing to tell, and a space's empty ones.
      const tells = (dirty && !isYoung(area)) || scanned || marks?.holder;
      const isQuiet = !isCrowded && !tells && (hasRegions || !used);
      return html("button.cell", {
        is: { used, dirty, scanned, unread: isYoung(area), chosen: isChosen, quiet: isQuiet, ...marks },
        title: `${cardsTitle(start, bytes)}: ${number(dirty)} dirty, ${number(scanned)} scanned`,
        style: `--share: ${share}; --used: ${used}`,
        onclick: () => choose({ side, start, bytes }),
      });
    });
}

function areaLabel(side, plot, area, ...text) {
  return html(
    "button.area-label",
    {
      is: { chosen: isChosenArea(side, plot.start) },
      title: areaTitle(plot.start, area),
      onclick: () => choose({ side, start: plot.start }),
    },
    text,
  );
}

/** A click on a plot that misses its buttons chooses the area. */
const choosingArea = (side, plot) => ({
  onclick: (event) => event.target.closest("button") || choose({ side, start: plot.start }),
});

/** A heap with free lists has gaps below its areas' tops, so a top does not say how much is in use. */
const hasGaps = (picture) =>
  !hasCards &&
  !hasRegions &&
  sum(picture.areas, (area) => area.top - area.bottom) > 1.05 * picture.used_bytes;

/** Where objects lie in an area whose `top` is at its bottom, only its size is known. */
function occupancy(picture, area) {
  const capacity = size(Math.max(area.end, area.top) - area.bottom);
  const used = area.top - area.bottom;
  if (!used && area.drawn_bytes) return capacity;
  return `${used && hasGaps(picture) ? "top at " : ""}${size(used)} of ${capacity}`;
}

const grainOf = (plot) =>
  `a square is ${hasCards ? count(plot.cellBytes / run.card_bytes, "card") : size(plot.cellBytes)}`;

/** A space that is cut short says so, and has a gauge that shows the whole of it to scale. */
function drawSpaces(step, side) {
  const cellsOf = cellPainter(step, side);
  return plotsOf(pictureOf(step, side)).map((plot, index) => {
    const area = pictureOf(step, side).areas[index];
    const capacity = area.end - area.bottom;
    const gauge = html("i.gauge", { style: `--share: ${(area.top - area.bottom) / capacity}` });
    const cut = `✂ Cut short: the squares are the first ${size(plot.bytes)}. To scale:`;
    const missing = Math.ceil(plot.mostBytes / plot.cellBytes) - cellStarts(plot).length;
    return html(
      `div.space.${colourOf(area)}`,
      choosingArea(side, plot),
      areaLabel(
        side,
        plot,
        area,
        html("span", {}, html("b", {}, spaceOf(area)), ` ${occupancy(pictureOf(step, side), area)}`),
        html("small", {}, grainOf(plot)),
      ),
      html(
        "div.cells",
        {},
        cellsOf(plot, area),
        range(missing).map(() => html("div.beyond")),
      ),
      plot.bytes < capacity && html("div.cut", {}, note(cut), gauge),
    );
  });
}

const initialOf = (area) => (area && hasSpaces ? spaceOf(area)[0].toUpperCase() : "");
const liveShare = (area) => (area ? area.live_bytes / (Math.max(area.top, area.end) - area.bottom) : 0);
const isCrowded = regionPlots.length > MOST_LABELLED_REGIONS;

function drawRegions(step, side) {
  const picture = pictureOf(step, side);
  const [plots, cellsOf] = [regionPlots, cellPainter(step, side)];
  const chosenArea = isChosenArea(side, chosen.part?.start) && areaAt(picture, chosen.part.start);
  const remembered = chosenArea ? rememberedSet(picture, chosenArea) : [];
  const referrers = new Set(
    [...remembered.map((part) => part.start), ...partnersOfChoice(side, picture)].map(regionNumber),
  );

  const labelled = (plot, area) =>
    html(
      "div",
      choosingArea(side, plot),
      areaLabel(
        side,
        plot,
        area,
        html("b", {}, initialOf(area)),
        html("small", {}, String(regionNumber(plot.start))),
      ),
      html("div.cells", {}, cellsOf(plot, area)),
      html("div.liveness", { style: `--share: ${liveShare(area)}` }),
    );
  const bare = (plot, area) =>
    equip(
      cellsOf(plot, area)[0],
      [],
      {
        is: { chosen: isChosenArea(side, plot.start), live: !hasCards && liveShare(area) > 0 },
        ...(!hasCards && {
          style: `--share: ${liveShare(area)}; --used: ${usedShare(area, plot.start, plot.bytes)}`,
        }),
        title: areaTitle(plot.start, area),
        onclick: () => choose({ side, start: plot.start }),
      },
      spaceOf(area) !== "old" && initialOf(area),
    );

  const tiles = plots.map((plot, index) => {
    const area = areaAt(picture, plot.start);
    const tile = (isCrowded ? bare : labelled)(plot, area);
    tile.classList.add("region", colourOf(area));
    tile.classList.toggle("collected", Boolean(isCollectedOld(step, side, area)));
    tile.classList.toggle("referrer", referrers.has(regionNumber(plot.start)));
    for (const [name, applies] of Object.entries(relocationMarks(picture, plot.start)))
      tile.classList.toggle(name, Boolean(applies));
    const followsGap = index > 0 && plots[index - 1].start + plot.bytes < plot.start;
    return [followsGap && html("div.gap", { title: "Regions that are never used" }, "⋯"), tile];
  });
  const columns = Math.ceil(Math.sqrt(run.region_bytes / plots[0]?.cellBytes));
  const across = Math.max(6, Math.ceil(Math.sqrt(plots.length * 1.3))) * (step.collection ? 1 : 2);
  return html(
    "div.regions",
    { is: { crowded: isCrowded }, style: `--columns: ${columns}; --across: ${across}` },
    tiles,
  );
}

function drawHeapLegend(step) {
  const entry = (selector, text, inside = "") => html("span", {}, html(`i.${selector}`, {}, inside), text);
  const words = (text) => html("span", {}, text);
  const ofObjects = () => [
    entry("object.old.root", "held by a root"),
    run.shows_garbage ? entry("object.old.garbage", "garbage") : words("garbage is not drawn"),
    entry("object.background", "the VM's"),
    words("⟶ reference"),
    picturesOf(step).some((picture) => picture.references.some((each) => each.is_stale)) &&
      html("span.stale", {}, "⟶ a load must heal it"),
    (step.collection || step.before.relocated.length > 0) && run.moves_objects && words("⇢ move"),
    hasCards && words("(state): never read"),
  ];
  const ofCells = () => [
    hasRegions &&
      hasSpaces &&
      [...colourBySpace].map(([space, colour]) => entry(`swatch.${colour}`, space, space[0].toUpperCase())),
    hasCards
      ? [
          entry("cell.old.used.dirty", "dirty"),
          run.young_spaces.length > 0 && entry("cell.eden.used.dirty.unread", "dirty, never read"),
          scansInPauses && entry("cell.old.used.scanned", "scanned"),
        ]
      : [
          run.has_own_areas && entry("cell.old.used", hasRegions ? "in use" : "below the area's top"),
          step.before.has_reachable && entry("cell.old.reachable", "the share that is reachable"),
        ],
    hasRegions && [
      run.has_generations && !run.phases.length && entry("swatch.collected", "old, and freed"),
      hasRememberedSets && entry("swatch.referrer", "in the chosen remembered set"),
      !(isCrowded && hasCards) && entry("swatch.live", "live at last marking"),
      regionPlots.length > 0 && words(grainOf(regionPlots[0])),
      regionPlots.length < run.heap_bytes / run.region_bytes &&
        note(
          `The ${number(run.heap_bytes / run.region_bytes - regionPlots.length)} regions that no picture uses are left out (⋯).`,
        ),
    ],
  ];
  fill(
    byId("heap-legend"),
    showsObjects(step) ? ofObjects() : ofCells(),
    relocationLegend(step, entry),
    faultLegend(step, entry),
  );
}
