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
      run.phases.length > 0 && html("p.relocation.faint", {}, summariseRelocation(picture)),
      drawPlots(step, side),
    );
  });
  fill(byId("heap"), panes);
  if (showsObjects(step)) drawArrows(step);
  byId("objects-choice").hidden = !picturesOf(step).every((picture) => picture.has_objects);
  drawHeapLegend(step);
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
const cellPainter = (step, side) => (hasCards ? cardPainter : reachablePainter)(step, side);

/** Returns a function that draws a plot's cells. Each fills up with its share of reachable bytes. */
function reachablePainter(step, side) {
  const picture = pictureOf(step, side);
  const reachable = joinCells(plotsOf(picture), picture.reachable, "bytes");
  return (plot, area) =>
    cellStarts(plot).map((start) => {
      const bytes = reachable.get(start) ?? 0;
      return html("button.cell", {
        is: { used: run.has_own_areas && area && start < area.top, reachable: bytes },
        title: hex(start) + (picture.has_reachable ? `: ${count(bytes, "byte")} reachable` : ""),
        style: `--share: ${bytes / plot.cellBytes}`,
        tabindex: -1,
        onclick: () => choose({ side, start: plot.start }),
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
      return html("button.cell", {
        is: {
          used: area && start < area.top,
          dirty,
          scanned,
          unread: isYoung(area),
          chosen: holdsChoice(side, start, bytes),
        },
        title: `${cardsTitle(start, bytes)}: ${number(dirty)} dirty, ${number(scanned)} scanned`,
        style: `--share: ${share}`,
        tabindex: dirty || scanned ? 0 : -1,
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

/** Where objects lie in an area whose `top` is at its bottom, only its size is known. */
function occupancy(area) {
  const capacity = size(Math.max(area.end, area.top) - area.bottom);
  const used = area.top - area.bottom;
  return !used && area.drawn_bytes ? capacity : `${size(used)} of ${capacity}`;
}

const grainOf = (plot) =>
  `a square is ${hasCards ? count(plot.cellBytes / run.card_bytes, "card") : size(plot.cellBytes)}`;

function drawSpaces(step, side) {
  const cellsOf = cellPainter(step, side);
  return plotsOf(pictureOf(step, side)).map((plot, index) => {
    const area = pictureOf(step, side).areas[index];
    return html(
      `div.space.${colourOf(area)}`,
      {},
      areaLabel(
        side,
        plot,
        area,
        html("b", {}, spaceOf(area)),
        ` ${occupancy(area)}`,
        html("small", {}, grainOf(plot)),
      ),
      html("div.cells", {}, cellsOf(plot, area)),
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
      {},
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
        ...(!hasCards && { style: `--share: ${liveShare(area)}` }),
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
  const note = (text) => html("span", {}, text);
  const ofObjects = () => [
    entry("object.old.root", "held by a root"),
    run.shows_garbage ? entry("object.old.garbage", "garbage") : note("garbage is not drawn"),
    entry("object.background", "the VM's"),
    note("⟶ reference"),
    picturesOf(step).some((picture) => picture.references.some((each) => each.is_stale)) &&
      html("span.stale", {}, "⟶ a load must heal it"),
    (step.collection || step.before.relocated.length > 0) && run.moves_objects && note("⇢ move"),
    hasCards && note("(state): never read"),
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
      !run.phases.length && entry("swatch.collected", "old, and freed"),
      hasRememberedSets && entry("swatch.referrer", "in the chosen remembered set"),
      !(isCrowded && hasCards) && entry("swatch.live", "live at last marking"),
      regionPlots.length > 0 && note(grainOf(regionPlots[0])),
    ],
  ];
  fill(byId("heap-legend"), showsObjects(step) ? ofObjects() : ofCells(), relocationLegend(step, entry));
}
