// The source, and for the chosen line the steps at which its barriers ended and their machine code.

const lineKey = (file, number) => `${file}:${number}`;
const lineByPlace = new Map(run.source.map((line) => [lineKey(line.file, line.number), line]));
const NO_BARRIERS = "This collector has no barrier. A load or a store is just that.";
const rowOfLine = new Map();

const lineOf = (place) => lineByPlace.get(lineKey(...place));
const lineAt = (position) => lineOf(run.positions[position]);
const lineTitle = (line) => `${baseName(line.file)}:${line.number}`;
const runsOf = (barrier) => sum(Object.values(barrier.ended_at), (times) => times);
const barriersRun = (line) => sum(line.counts, runsOf);

function lineLink(line) {
  return link(lineTitle(line), () => {
    chooseLine(line);
    byId("source").scrollIntoView({ block: "nearest" });
    rowOfLine.get(line).focus({ preventScroll: true });
  });
}

function drawSource() {
  const busiest = most(run.source, barriersRun);
  const rows = run.source.map((line, index) => {
    const stores = hasBarriers && (line.counts.length > 0 || line.code.length > 0);
    const row = html(
      stores ? "button.line.stores" : "div.line",
      stores ? { onclick: () => chooseLine(line) } : { tabindex: -1 },
      hasBarriers &&
        html(
          "span.runs",
          { style: `--share: ${barriersRun(line) / (busiest || 1)}` },
          stores && number(barriersRun(line)),
        ),
      html("span.number", {}, String(line.number)),
      html("span.text", {}, html("code", {}, line.text), drawAllocations(line)),
    );
    rowOfLine.set(line, row);
    return [
      line.file !== run.source[index - 1]?.file &&
        html("h4", {}, line.file, line.in_library && html("small", {}, " in the library")),
      row,
    ];
  });
  fill(byId("source"), rows);
  offerOneStop(byId("source"));
  fill(byId("source-notes"), run.notes.source && note(run.notes.source));
  const counted = [hasBarriers && "barrier counts", allocationSites.length > 0 && "allocations"].filter(
    Boolean,
  );
  fill(byId("source-heading"), "Source", counted.length > 0 && `, with each line's ${inWords(counted)}`);
  const own = run.source.filter((line) => !line.in_library && line.code.length > 0);
  const dirtying = new Set(Object.keys(run.positions).map(lineAt));
  const [first] = own.sort(
    (one, other) => dirtying.has(other) - dirtying.has(one) || barriersRun(other) - barriersRun(one),
  );
  const thrower = run.notices.findLast((notice) => notice.place);
  const likely = thrower
    ? lineOf(thrower.place)
    : (hasBarriers && first) || bestOf(allocationSites, (site) => site.bytes)?.line;
  if (likely) showLine(likely);
  else
    fill(
      byId("store"),
      html("p.faint", {}, hasBarriers ? "No line of the program has a barrier." : NO_BARRIERS),
    );
}

function chooseLine(line) {
  chosen.isOwnLine = true;
  showLine(line);
  noteInAddress();
}

function showLine(line) {
  rowOfLine.get(chosen.line)?.classList.remove("chosen");
  chosen.line = line;
  const [row, source] = [rowOfLine.get(line), byId("source")];
  row.classList.add("chosen");
  if (row.matches("button")) offerOneStop(source, row);
  const depth = row.offsetTop - source.scrollTop;
  if (depth < 0 || depth > source.clientHeight - row.offsetHeight)
    source.scrollTop = row.offsetTop - source.clientHeight / 2;
  fill(byId("store-heading"), `Barriers of ${lineTitle(line)}`);
  fill(
    byId("store"),
    line.counts.map(drawCounts),
    line.code.length > 0
      ? drawCode(line.code)
      : [
          html("p.faint", {}, hasBarriers ? "No barrier's code is listed for this line." : NO_BARRIERS),
          run.notes.store && note(run.notes.store),
        ],
    line.code.length > 0 &&
      run.slow_paths.length > 1 &&
      html(
        "details",
        {},
        html("summary", {}, "The slow paths that the barriers share"),
        drawCode(run.slow_paths),
      ),
  );
}

function drawCounts(barrier) {
  const into = barrier.store + (barrier.through ? ` in ${barrier.through}` : "");
  return table(
    [`${run.barriers[barrier.barrier]} of ${into} ended at`, count(runsOf(barrier), "run")],
    [
      ...Object.entries(barrier.ended_at),
      ...Object.entries(barrier.on_the_way).map(([step, times]) => [`on the way: ${step}`, times]),
    ].map(([step, times]) =>
      tableRow([step, html("span.runs", { style: `--share: ${times / runsOf(barrier)}` }, number(times))]),
    ),
  );
}

function drawCode(lines) {
  return html(
    "pre.code",
    {},
    lines.map((pieces) => [pieces.map(([text, style]) => html("span", { class: style }, text)), "\n"]),
  );
}
