// Puts the page together, and steps through the run.

function goTo(index) {
  if (!run.steps[index]) return;
  chosen.step = index;
  const step = currentStep();
  chosen.part = carryOver(chosen.part, step) ?? likelyChoice(step);
  byId("previous").disabled = index === 0;
  byId("next").disabled = index === run.steps.length - 1;
  drawHeading(step);
  fill(byId("lead-up"), isDemo ? "" : describeLeadUp(index));
  drawCloseUp(step);
  drawStory(step);
  choose(chosen.part);
  drawAges();
  byId("timeline").moveCursor();
  byId("scatter").moveCursor();
}

/** The reader's own choice stays from step to step, so that one card or object can be followed. */
function carryOver(part, step) {
  if (!part || part.isGuess) return null;
  const holds = (side) => !("id" in part) || objectWithId(pictureOf(step, side), part.id);
  const side = [part.side, ...sidesOf(step)].find((each) => sidesOf(step).includes(each) && holds(each));
  return side ? { ...part, side } : null;
}

function choose(part) {
  const hadFocus = byId("heap").contains(document.activeElement);
  chosen.part = part;
  drawHeap();
  drawDetails();
  if (hadFocus) byId("heap").querySelector("button.chosen")?.focus({ preventScroll: true });
}

const copies = (pause) =>
  pause.copied_bytes > 0 || (run.moves_objects && (evacuates(pause) || pause.kind === "full"));

function drawHeading(step) {
  const pause = pauseOf(step);
  const line = step.position ? lineAt(step.position) : null;
  const title = pause
    ? [pauseSymbol(pause.kind), `GC(${pause.id}) ${pause.title}`]
    : step.position
      ? ["Breakpoint", line && ` at line ${line.number}`]
      : step.is_unfinished_pause
        ? "Before the pause in which the run ended"
        : "The end of the run";
  const notes = [
    `Step ${chosen.step + 1} of ${run.steps.length}`,
    pause?.cause,
    pause && generationNote(pause),
    pause?.evacuation_failed && "evacuation failed",
  ];
  fill(byId("step-heading"), html("h2", {}, title), html("p.faint", {}, notes.filter(Boolean).join(" · ")));
  const bytes = (value) => html("data", { value, title: count(value, "byte") }, size(value));
  fill(
    byId("figures"),
    facts(
      !pause
        ? []
        : [
            ["pause", milliseconds(pause.ms)],
            ["heap", [bytes(pause.used_before), " → ", bytes(pause.used_after)]],
            hasCards && evacuates(pause) && ["cards scanned", number(pause.scanned_cards)],
            evacuates(pause) && ["roots found", number(pause.found_roots)],
            copies(pause) && ["copied", bytes(pause.copied_bytes)],
            evacuates(pause) && ["promoted", bytes(pause.promoted_bytes)],
          ],
    ),
  );
}

/** A demo's pause is told by the breakpoint that follows it. */
function drawStory(step) {
  const told = run.steps.slice(chosen.step).find((each) => each.narration);
  byId("story").hidden = !told;
  if (!told) return;
  fill(byId("story"), html("p", {}, told.narration), html("pre", {}, told.code.join("\n")));
}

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
const WORK_HEADINGS = WORK.map(([heading]) => heading);
const workOf = (pause) => WORK.map(([, field]) => number(pause[field]));

function drawTotals() {
  const rows = run.totals.map((total) =>
    tableRow([
      [pauseSymbol(total.kind), total.name],
      number(total.count),
      milliseconds(total.ms),
      milliseconds(total.longest_ms),
      ...workOf(total),
    ]),
  );
  fill(
    byId("totals"),
    rows.length ? table(["kind", "pauses", "time", "longest", ...WORK_HEADINGS], rows) : "There was no pause.",
  );
  byId("all-pauses").hidden = !rows.length;
}

function drawPauseTable() {
  const stepOfPause = new Map(run.steps.map((step, index) => [pauseOf(step), index]));
  const name = (pause) => {
    const text = `GC(${pause.id}) ${pause.title}`;
    return !stepOfPause.has(pause)
      ? text
      : link(text, () => {
          goTo(stepOfPause.get(pause));
          byId("step").scrollIntoView();
        });
  };
  const rows = run.pauses.map((pause) => tableRow([name(pause), milliseconds(pause.ms), ...workOf(pause)]));
  fill(byId("all-pauses").lastElementChild, table(["pause", "time", ...WORK_HEADINGS], rows));
}

function drawHeader() {
  document.title = `${run.title} · minijvm`;
  const about = [
    run.gc,
    hasCards && `${size(run.card_bytes)} cards`,
    hasRegions && `${size(run.region_bytes)} regions`,
    run.status !== 0 && `exit status ${run.status}`,
    run.subtitle,
  ];
  fill(byId("title"), run.title);
  fill(byId("subtitle"), about.filter(Boolean).join(" · ")).title = run.subtitle;
  fill(byId("fault"), run.fault).hidden = !run.fault;
  fill(
    byId("summary").lastElementChild,
    run.summarised.map((note) => html("li", {}, note)),
  );
  byId("summary").hidden = byId("summary-link").hidden = !run.summarised.length;
}

function drawWhatDependsOnWidth() {
  drawTimeline();
  drawScatter();
  drawAges();
  goTo(chosen.step);
}

function onKey(event) {
  const steps = {
    ArrowLeft: chosen.step - 1,
    ArrowRight: chosen.step + 1,
    Home: 0,
    End: run.steps.length - 1,
  };
  if (!(event.key in steps) || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goTo(steps[event.key]);
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

byId("previous").onclick = () => goTo(chosen.step - 1);
byId("next").onclick = () => goTo(chosen.step + 1);
byId("in-order").checked = isDemo;
byId("in-order").onchange = drawTimeline;
byId("as-objects").onchange = drawHeap;
byId("all-pauses").ontoggle = drawPauseTable;
byId("theme").onclick = switchTheme;
byId("step").hidden = !run.steps.length;
byId("ages").parentElement.hidden = !hasAgeTables;
byId("charts").hidden = !run.pauses.length;
fill(byId("scatter-heading"), `Pause time against ${SCATTER.title}`);
document.body.classList.toggle("demo", isDemo);
addEventListener("keydown", onKey);
addEventListener("resize", drawWhatDependsOnWidth);

drawHeader();
drawTimelineLegend();
drawSource();
drawTotals();
drawLaneTotals();
drawWhatDependsOnWidth();
