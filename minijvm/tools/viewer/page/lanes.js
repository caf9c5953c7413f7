// The timeline's lanes for what happens between the pauses: concurrent phases, and stalls.

const LANE_HEIGHT = 15;
const STALL_CAUSES = {
  allocation: "the heap was full",
  relocation: "a load barrier had no room for a copy",
  pacing: "slowed down, so that the cycle ends in time",
  safepoint: "stopped, but no pause was running",
  assist: "did the collector's work",
};

/** Pairs of a cause and its time. */
const stallTimes = (stalls) =>
  Object.keys(STALL_CAUSES)
    .map((cause) => [cause, sum(stalls, (stall) => (stall.cause === cause ? stall.ms : 0))])
    .filter(([, ms]) => ms > 0);

/** What a phase works at, by a word in its name. Each has a colour. */
const ACTIVITIES = [
  ["choosing", /select|reset|free|cleanup/i],
  ["marking", /mark|scan/i],
  ["moving", /evacuat|relocate/i],
  ["updating", /update|remap/i],
];
const activityOf = (phase) => ACTIVITIES.find(([, words]) => words.test(phase.name))?.[0] ?? "choosing";
const phaseTitle = (phase) => (phase.generation ? `${phase.generation}: ` : "") + phase.name;

/** The old generation's phases have a lane of their own, because young cycles run during them. */
const laneOf = (phase) => (phase.generation === "Old" ? "old" : "phases");
const lanes = [
  ...new Set(run.phases.map(laneOf)),
  run.stalls.length > 0 && "stalls",
  thresholdChanges.length > 0 && "tenuring",
].filter(Boolean);

/** `xAt` turns a time into a place. */
function drawLanes(top, xAt, phases, stalls) {
  const bar = (selector, lane, from, to, title, attributes = {}) =>
    svg(
      selector,
      {
        x: xAt(from),
        width: Math.max(xAt(to) - xAt(from), 1),
        y: top + lanes.indexOf(lane) * LANE_HEIGHT,
        height: LANE_HEIGHT - 4,
        ...attributes,
      },
      svg("title", {}, title),
    );
  const phaseBar = (phase) => {
    const [from, to] = [phase.start_ms, phase.start_ms + phase.ms];
    const title = `GC(${phase.id}) ${phaseTitle(phase)}, ${milliseconds(phase.ms)}`;
    const name = phase.name.replace(/^concurrent /i, "").toLowerCase();
    const y = top + lanes.indexOf(laneOf(phase)) * LANE_HEIGHT + 9;
    return [
      bar(`rect.phase.${activityOf(phase)}`, laneOf(phase), from, to, title),
      xAt(to) - xAt(from) > 6 * name.length + 6 && svg("text.phase-name", { x: xAt(from) + 3, y }, name),
    ];
  };
  // One record may stand for many short stalls. It is as solid as the share of its time that they took.
  const stallBar = (stall) =>
    bar("rect.stall", "stalls", stall.start_ms, stall.end_ms, `${stall.cause}, ${milliseconds(stall.ms)}`, {
      "fill-opacity": 0.3 + 0.7 * Math.min(stall.ms / (stall.end_ms - stall.start_ms || 1), 1),
    });
  return [
    lanes.map((lane, index) => label(LEFT - 8, top + index * LANE_HEIGHT + 10, "end", lane)),
    phases.map(phaseBar),
    stalls.map(stallBar),
  ];
}

/** The cycle that a step belongs to, or else the one before it, as wide as the page. */
function drawCloseUp(step) {
  const chart = byId("close-up");
  const id = pauseOf(step)?.id ?? run.phases.findLast((phase) => phase.start_ms <= step.start_ms)?.id;
  const own = [...run.phases, ...run.pauses].filter((each) => each.id === id);
  const isShown = !isDemo && run.phases.some((phase) => phase.id === id);
  chart.toggleAttribute("hidden", !isShown);
  if (!isShown) return;
  const from = own.reduce((first, each) => Math.min(first, each.start_ms), Infinity);
  const to = most(own, (each) => each.start_ms + each.ms);
  const floor = 20 + lanes.length * LANE_HEIGHT;
  chart.style.height = `${floor + 16}px`;
  const x = scale(to - from, LEFT + 10, chart.clientWidth - RIGHT);
  const xAt = (ms) => x(Math.min(Math.max(ms, from), to) - from);
  const overlaps = (each) => each.start_ms <= to && (each.end_ms ?? each.start_ms + each.ms) >= from;
  const drawPause = (pause) => {
    const place = xAt(pause.start_ms);
    return svg(
      "g",
      { onclick: () => goTo(stepOfPause.get(pause)) },
      svg(pause === pauseOf(step) ? "line.cursor" : "line.stem", { x1: place, x2: place, y1: 9, y2: floor }),
      pauseMark(pause.kind, place, 9, 5),
      svg("title", {}, `${pauseTitle(pause)}, ${milliseconds(pause.ms)}`),
    );
  };
  fill(
    chart,
    label(LEFT - 8, 13, "end", `GC(${id})`),
    drawLanes(20, xAt, run.phases.filter(overlaps), run.stalls.filter(overlaps)),
    run.pauses.filter(overlaps).map(drawPause),
    label(x(0), floor + 13, "start", milliseconds(from)),
    label(x(to - from), floor + 13, "end", `+ ${milliseconds(to - from)}`),
  );
}

/** A pause belongs to the generation of the phase that follows it. */
function generationNote(pause) {
  const next = run.phases.find((phase) => phase.id === pause.id && phase.start_ms >= pause.start_ms);
  return next?.generation && next.generation !== pause.cause && `${next.generation} generation`;
}

function lanesLegend(swatch) {
  const activities = ACTIVITIES.map(([name]) => name).filter((name) =>
    run.phases.some((phase) => activityOf(phase) === name),
  );
  const stalled = sum(run.stalls, (stall) => stall.ms);
  return [
    run.phases.length > 0 && html("span", {}, `${count(run.cycle_count, "cycle")}:`),
    activities.map((name) => swatch(`phase.${name}`, name === "choosing" ? "other work" : name)),
    run.stalls.length > 0 && swatch("stall", `stalls: ${milliseconds(stalled)}`),
  ];
}

/** Says which phases and stalls ended between this step and the one before, unless pauses are missing there. */
function describeLeadUp(index) {
  const [earlier, step] = [run.steps[index - 1], run.steps[index]];
  if (isDemo || pausesSkippedBefore(index) > 0) return false;
  const ends = (ms) => (earlier?.start_ms ?? 0) < ms && ms <= step.start_ms;
  const phases = run.phases.filter((phase) => ends(phase.start_ms + phase.ms));
  const stalls = stallTimes(run.stalls.filter((stall) => ends(stall.end_ms)));
  const parts = [
    ...phases.map((phase) => `${phaseTitle(phase)} ${milliseconds(phase.ms)}`),
    ...stalls.map(([cause, ms]) => `${cause} stalls ${milliseconds(ms)}`),
  ];
  return html("div.lead-up", {}, list("Since the step before", parts));
}

function drawLaneTotals() {
  const stalls = stallTimes(run.stalls).map(([cause, ms]) =>
    tableRow([[cause, html("small", {}, ` ${STALL_CAUSES[cause]}`)], milliseconds(ms)]),
  );
  fill(byId("stall-totals"), stalls.length > 0 && table(["stall", "time"], stalls));
  const work = KINDS_OF_WORK.filter(([, field]) => run.phase_totals.some((total) => total[field] > 0));
  const phases = run.phase_totals.map((total) =>
    tableRow([
      phaseTitle(total),
      number(total.count),
      milliseconds(total.ms),
      milliseconds(total.longest_ms),
      ...work.map(([, field]) => number(total[field])),
    ]),
  );
  const headings = ["phase", "runs", "time", "longest", ...work.map(([heading]) => heading)];
  fill(byId("phase-totals"), phases.length > 0 && table(headings, phases));
}
