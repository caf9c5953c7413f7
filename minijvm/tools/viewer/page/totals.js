// The tables at the foot of the page: the totals, and the pauses one by one.

/** The columns of work that this collector can have. */
const KINDS_OF_WORK = [
  ["cards scanned", "scanned_cards", hasCards],
  ["roots found", "found_roots", run.has_generations],
  ["bytes copied", "copied_bytes", run.moves_objects],
  ["bytes promoted", "promoted_bytes", run.has_generations],
];
const WORK = KINDS_OF_WORK.filter(
  ([, field, isUsual]) => (isUsual && !run.phases.length) || run.totals.some((total) => total[field] > 0),
);

/** A link to a pause's step, or just the text if the pause has no picture. */
const pauseLink = (text, pause) =>
  stepOfPause.has(pause) ? link(text, () => showStep(stepOfPause.get(pause))) : text;

function drawTotals() {
  const rows = run.totals.map((total) =>
    tableRow([
      [pauseSymbol(total.kind), total.name],
      number(total.count),
      milliseconds(total.ms),
      pauseLink(
        milliseconds(total.longest_ms),
        longestOf(run.pauses.filter(({ kind }) => kind === total.kind)),
      ),
      ...WORK.map(([, field]) => number(total[field])),
    ]),
  );
  const headings = ["kind", "pauses", "time", "longest", ...WORK.map(([heading]) => heading)];
  fill(byId("totals"), rows.length ? table(headings, rows) : "There was no pause.");
  offerOneStop(byId("totals"));
  byId("all-pauses").hidden = !rows.length;
}

function drawPauseTable() {
  fill(byId("pauses-notes"), [noteOnChosenPauses(), noteOnPictures("Only those are links.")]);
  drawSortable(byId("pauses"), run.pauses, [
    ["pause", (pause) => -pause.number, (pause) => pauseLink(pauseTitle(pause), pause)],
    ["time", (pause) => pause.ms, (pause) => milliseconds(pause.ms)],
    ...WORK.map(([heading, field]) => [heading, (pause) => pause[field], (pause) => number(pause[field])]),
  ]);
}

/** A table that is sorted by a click on a heading. A column is `[heading, valueOf, cellOf]`. */
function drawSortable(container, rows, columns, key = 0, direction = 1) {
  const valueOf = columns[key][1];
  const sorted = rows.toSorted((one, other) => direction * (valueOf(other) - valueOf(one)));
  const sortBy = (index) => () => {
    drawSortable(container, rows, columns, index, index === key ? -direction : 1);
    focusStop(container, container.querySelectorAll("th button")[index]);
  };
  const headings = columns.map(([heading], index) =>
    link([heading, index === key && (direction > 0 ? " ▾" : " ▴")], sortBy(index)),
  );
  const cellsOf = (row) => columns.map(([, , cellOf]) => cellOf(row));
  offerOneStop(
    fill(
      container,
      table(
        headings,
        sorted.map((row) => tableRow(cellsOf(row))),
      ),
    ),
  );
}
