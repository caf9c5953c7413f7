// The source, and for the chosen line the steps at which its barriers ended and their machine code.

const lineByPlace = new Map(run.source.map((line) => [`${line.number}:${line.file}`, line]));
const rowOfLine = new Map();

function lineAt(position) {
  const [file, number] = run.positions[position];
  return lineByPlace.get(`${number}:${file}`);
}

const lineTitle = (line) => `${baseName(line.file)}:${line.number}`;
const runsOf = (barrier) => sum(Object.values(barrier.ended_at), (times) => times);
const barriersRun = (line) => sum(line.counts, runsOf);

function lineLink(line) {
  return link(lineTitle(line), () => {
    chooseLine(line);
    byId("source").scrollIntoView({ block: "nearest" });
  });
}

function drawSource() {
  const busiest = most(run.source, barriersRun);
  const rows = run.source.map((line, index) => {
    const stores = hasBarriers && (line.counts.length > 0 || line.code.length > 0);
    const row = html(
      stores ? "button.line.stores" : "div.line",
      stores ? { onclick: () => chooseLine(line) } : {},
      html(
        "span.runs",
        { style: `--share: ${barriersRun(line) / (busiest || 1)}` },
        stores && number(barriersRun(line)),
      ),
      html("span.number", {}, String(line.number)),
      html("code", {}, line.text),
    );
    rowOfLine.set(line, row);
    return [
      line.file !== run.source[index - 1]?.file &&
        html("h4", {}, line.file, line.in_library && html("small", {}, " in the library")),
      row,
    ];
  });
  fill(byId("source"), rows);
  if (!hasBarriers) {
    fill(byId("source-heading"), "Source");
    fill(byId("store"), html("p.faint", {}, "This collector has no barrier. A load or a store is just that."));
    return;
  }
  const own = run.source.filter((line) => !line.in_library && line.code.length > 0);
  const dirtying = new Set(Object.keys(run.positions).map(lineAt));
  const [first] = own.sort(
    (one, other) => dirtying.has(other) - dirtying.has(one) || barriersRun(other) - barriersRun(one),
  );
  if (first) chooseLine(first);
  else fill(byId("store"), html("p.faint", {}, "No line of the program itself has a barrier."));
}

function chooseLine(line) {
  rowOfLine.get(chosen.line)?.classList.remove("chosen");
  chosen.line = line;
  const [row, source] = [rowOfLine.get(line), byId("source")];
  row.classList.add("chosen");
  const depth = row.offsetTop - source.scrollTop;
  if (depth < 0 || depth > source.clientHeight - row.offsetHeight)
    source.scrollTop = row.offsetTop - source.clientHeight / 2;
  fill(byId("store-heading"), `Barriers of ${lineTitle(line)}`);
  fill(
    byId("store"),
    line.counts.map(drawCounts),
    line.code.length > 0
      ? drawCode(line.code)
      : html("p.faint", {}, "This line has no barrier of its own that is listed."),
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
