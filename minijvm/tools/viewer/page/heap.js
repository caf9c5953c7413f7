// The heap before and after a pause, as spaces or regions, with the card table laid over them.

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
    return html(
      `div.pane.${side}`,
      {},
      html(
        "h3",
        {},
        step.collection && (side === "before" ? "Before " : "After "),
        html("small", {}, `${count(dirty, "dirty card")} in old`),
      ),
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

/** The totals of a tally's cells, by the start of the plot's cell that they lie in. */
function joinCells(tally) {
  const joined = new Map();
  let plot = 0;
  for (const cell of tally.cells) {
    while (plot + 1 < plots.length && plots[plot + 1].start <= cell.start) plot++;
    const start = cell.start - ((cell.start - plots[plot].start) % plots[plot].cellBytes);
    joined.set(start, (joined.get(start) ?? 0) + cell.cards);
  }
  return joined;
}

/** Returns a function that draws a plot's cells. A dirty cell fills up with its share of dirty cards. */
function cellPainter(step, side) {
  const picture = pictureOf(step, side);
  const [dirtyCards, scannedCards] = [joinCells(picture.dirty), joinCells(scannedIn(step, side))];
  return (plot, area) =>
    range(Math.ceil(plot.bytes / plot.cellBytes)).map((index) => {
      const [start, bytes] = [plot.start + index * plot.cellBytes, plot.cellBytes];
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

const occupancy = (area) =>
  `${size(area.top - area.bottom)} of ${size(Math.max(area.end, area.top) - area.bottom)}`;

function drawSpaces(step, side) {
  const cellsOf = cellPainter(step, side);
  return plots.map((plot, index) => {
    const area = pictureOf(step, side).areas[index];
    const grain = `a square is ${count(plot.cellBytes / run.card_bytes, "card")}`;
    return html(
      `div.space.${spaceOf(area)}`,
      {},
      areaLabel(
        side,
        plot,
        area,
        html("b", {}, spaceOf(area)),
        ` ${occupancy(area)}`,
        html("small", {}, grain),
      ),
      html("div.cells", {}, cellsOf(plot, area)),
    );
  });
}

const initialOf = (area) => (area ? spaceOf(area)[0].toUpperCase() : "");
const liveShare = (area) => (area ? area.live_bytes / (Math.max(area.top, area.end) - area.bottom) : 0);
const isCrowded = plots.length > MOST_LABELLED_REGIONS;

function drawRegions(step, side) {
  const picture = pictureOf(step, side);
  const cellsOf = cellPainter(step, side);
  const chosenArea = isChosenArea(side, chosen.part?.start) && areaAt(picture, chosen.part.start);
  const remembered = chosenArea ? rememberedSet(picture, chosenArea) : [];
  const referrers = new Set(remembered.map((part) => regionNumber(part.start)));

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
        is: { chosen: isChosenArea(side, plot.start) },
        title: areaTitle(plot.start, area),
        onclick: () => choose({ side, start: plot.start }),
      },
      spaceOf(area) !== "old" && initialOf(area),
    );

  const tiles = plots.map((plot, index) => {
    const area = areaAt(picture, plot.start);
    const tile = (isCrowded ? bare : labelled)(plot, area);
    tile.classList.add("region", spaceOf(area));
    tile.classList.toggle("collected", Boolean(isCollectedOld(step, side, area)));
    tile.classList.toggle("referrer", referrers.has(regionNumber(plot.start)));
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
  const spaces = ["eden", "survivor", "old", "humongous"];
  fill(
    byId("heap-legend"),
    showsObjects(step)
      ? [
          entry("object.old.root", "held by a root"),
          entry("object.old.garbage", "garbage"),
          entry("object.background", "the VM's"),
          html("span", {}, "⟶ reference"),
          step.collection && html("span", {}, "⇢ move"),
          html("span", {}, "(state): never read"),
        ]
      : [
          hasRegions && spaces.map((space) => entry(`swatch.${space}`, space, space[0].toUpperCase())),
          entry("cell.old.used.dirty", "dirty"),
          entry("cell.eden.used.dirty.unread", "dirty, never read"),
          entry("cell.old.used.scanned", "scanned"),
          hasRegions && [
            entry("swatch.collected", "old, and freed"),
            entry("swatch.referrer", "in the chosen remembered set"),
            !isCrowded && entry("swatch.live", "live at last marking"),
            plots.length > 0 &&
              html("span", {}, `a square is ${count(plots[0].cellBytes / run.card_bytes, "card")}`),
          ],
        ],
  );
}
