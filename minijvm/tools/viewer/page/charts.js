// The timeline, and pause time against the work done. Each kind of pause has its own shape.

const SHAPES = {
  young: "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
  mixed: "M0-1.4L1.4 0L0 1.4L-1.4 0Z",
  full: "M-1.1-1.1H1.1V1.1H-1.1Z",
  remark: "M0-1.3L1.3 1H-1.3Z",
  cleanup: "M0 1.3L1.3-1H-1.3Z",
  start: "M-1-1.3L1.3 0L-1 1.3Z",
  finish: "M1-1.3L-1.3 0L1 1.3Z",
  partial: "M-.45-1.3H.45V-.45H1.3V.45H.45V1.3H-.45V.45H-1.3V-.45H-.45Z",
};
const LEFT = 76; // Room for an axis's labels.
const RIGHT = 24;
const LETTER_WIDTH = 9;

function pauseMark(kind, x, y, radius) {
  return svg(`path.mark.${kind}`, { d: SHAPES[kind], transform: `translate(${x} ${y}) scale(${radius})` });
}

const pauseSymbol = (kind) => svg("svg.symbol", { viewBox: "-8 -8 16 16" }, pauseMark(kind, 0, 0, 5.5));
const scale = (top, from, to) => (value) => from + ((to - from) * value) / (top || 1);
const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
const polyline = (points) => points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");

/** Round values from 0 to at least `top`, in about so many steps. */
function ticks(top, steps, unit = 1) {
  const rough = (top || unit) / unit / steps;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power * unit;
  return range(Math.max(Math.ceil(top / step), 1) + 1).map((index) => index * step);
}

const sizeTicks = (top, steps) => ticks(top, steps, 1024 ** Math.floor(Math.log2(top || 1) / 10));
const roundedMs = (value) => `${ROUNDED.format(value)} ms`;

/** For pause times. It is logarithmic where a few long pauses would flatten all the others. */
function durationAxis(pauses, from, to, steps) {
  const sorted = pauses.map((pause) => pause.ms).sort((one, other) => one - other);
  const [shortest, median, longest] = [0, sorted.length >> 1, -1].map((index) =>
    Math.max(sorted.at(index) ?? 0, 1e-3),
  );
  if (longest <= 30 * median) {
    const values = ticks(longest, steps);
    return { values, y: scale(values.at(-1), from, to), isLogarithmic: false };
  }
  const [low, high] = [Math.floor(Math.log10(shortest)), Math.ceil(Math.log10(longest))];
  const stride = Math.ceil((high - low) / steps);
  const values = range(Math.floor((high - low) / stride) + 1).map((index) => 10 ** (high - index * stride));
  return {
    values,
    y: (ms) => scale(high - low, from, to)(Math.max(Math.log10(ms) - low, 0)),
    isLogarithmic: true,
  };
}

function gridLines(values, y, width, format) {
  return values.map((value) => [
    svg("line.grid", { x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) }),
    label(LEFT - 8, y(value) + 4, "end", format(value)),
  ]);
}

/** Labels at `[x, text]` along an axis. Of these, it draws every nth, so that no two touch. */
function axisLabels(labels, y, width) {
  const halfOf = ([, text]) => (text.length * LETTER_WIDTH) / 2 + 2;
  const fitting = labels.filter((each) => each[0] + halfOf(each) <= width);
  const areApart = (kept) =>
    kept.slice(1).every((each, index) => each[0] - kept[index][0] >= halfOf(each) + halfOf(kept[index]));
  let kept = fitting;
  for (let stride = 2; !areApart(kept); stride++) kept = fitting.filter((_, index) => index % stride === 0);
  return kept.map(([x, text]) => label(x, y, "middle", text));
}

const stepNearest = (distanceOf) => run.steps.indexOf(bestOf(run.steps, (step) => -distanceOf(step)));

const noteOnChosenPauses = () =>
  run.pauses.length < run.pause_count &&
  note(
    `${number(run.pauses.length)} of ${count(run.pause_count, "pause")} are shown: the longest of each stretch,`,
    " and those with a picture.",
  );

const noteOnPictures = (effect) =>
  stepOfPause.size < run.pause_count &&
  note(
    `${number(stepOfPause.size)} of ${count(run.pause_count, "pause")} have a picture: an even sample of each`,
    ` kind, and its longest. ${effect}`,
  );

function timelineNotes(isLogarithmic) {
  const sample = (shown, total, noun, which) =>
    shown < total && note(`${number(shown)} of ${count(total, noun)} are shown: ${which}.`);
  const breakpoints = run.steps.filter((step) => step.position).length;
  const fromPictures =
    run.young_spaces.length > 0
      ? ` The old bytes${ageSteps.length ? " and the threshold" : ""} are known only there.`
      : "";
  return [
    isLogarithmic && note("Pause times are on a log scale."),
    noteOnChosenPauses(),
    noteOnPictures(`A click goes to the nearest.${fromPictures}`),
    sample(breakpoints, run.breakpoint_count, "breakpoint", "an even sample"),
    !run.phases.length && sample(run.cycles.length, run.cycle_count, "cycle", "the first"),
    sample(
      run.phases.length,
      sum(run.phase_totals, (total) => total.count),
      "phase",
      "an even sample of cycles",
    ),
    run.stalls.some((stall) => stall.ms < 0.9 * (stall.end_ms - stall.start_ms)) &&
      note("A pale bar stands for several short stalls."),
  ];
}

/** Returns a function that goes straight from each of these `[from, to]` points to the next. */
function interpolation(points) {
  return (value) => {
    const next = countWhile(points, ([from]) => from <= value);
    const [[from, to], [nextFrom, nextTo]] = [points[Math.max(next - 1, 0)], points[next] ?? points.at(-1)];
    return to + ((nextTo - to) * (value - from)) / (nextFrom - from || 1);
  };
}

/** Across the timeline. Spaced evenly, each pause has a column, and other steps lie between the columns. */
function timeAxis(width) {
  if (byId("in-order").checked) {
    const x = scale(run.pause_count + 1, LEFT, width - RIGHT);
    const ofStep = (step) => {
      if (step.collection) return x(step.pauses_before + 1);
      const alike = run.steps.filter((each) => !each.collection && each.pauses_before === step.pauses_before);
      return x(step.pauses_before + (alike.indexOf(step) + 1) / (alike.length + 1));
    };
    const named = run.pauses.filter((_, index) => index % Math.ceil(run.pauses.length / (width / 110)) === 0);
    const known = [
      [0, x(0)],
      ...run.pauses.map((pause) => [pause.start_ms, x(pause.number + 1)]),
      ...run.steps.filter((step) => !step.collection).map((step) => [step.start_ms, ofStep(step)]),
    ];
    return {
      at: (pause) => x(pause + 1),
      ofTime: interpolation(known.sort(([one], [other]) => one - other)),
      ofStep,
      labels: named.map((each) => [x(each.number + 1), `GC(${each.id})`]),
    };
  }
  const end = Math.max(
    most(run.steps, (step) => step.start_ms),
    most(run.pauses, (each) => each.start_ms + each.ms),
  );
  const x = scale(end, LEFT, width - RIGHT);
  const labels = ticks(end, 8)
    .filter((ms) => ms <= end)
    .map((ms) => [x(ms), roundedMs(ms)]);
  return {
    at: (_, ms) => x(ms),
    ofTime: (ms) => x(Math.min(ms, end)),
    ofStep: (step) => x(pauseOf(step)?.start_ms ?? step.start_ms),
    labels,
  };
}

function drawTimeline() {
  const chart = byId("timeline");
  const lanesHeight = lanes.length * LANE_HEIGHT;
  chart.style.setProperty("--lanes", `${lanesHeight}px`);
  const { clientWidth: width, clientHeight: height } = chart;
  const axis = timeAxis(width);
  const places = new Map(run.steps.map((step) => [step, axis.ofStep(step)]));
  const [middle, floor] = [(height - lanesHeight) * 0.46, height - 22];
  const lanesTop = middle + (run.cycles.length ? 17 : 9);
  const xOf = (pause) => axis.at(pause.number, pause.start_ms);

  const oldBytesIn = (picture) => sum(picture.areas, (area) => (isYoung(area) ? 0 : area.top - area.bottom));
  const inOrder = (points) => points.sort(([one], [other]) => one - other);
  const used = inOrder([
    ...run.pauses.flatMap((pause) => [
      [xOf(pause), pause.used_before],
      [xOf(pause), pause.used_after],
    ]),
    ...run.steps.filter((step) => !step.collection).map((step) => [places.get(step), step.before.used_bytes]),
  ]);
  const old = run.steps.flatMap((step) =>
    picturesOf(step).map((picture) => [places.get(step), oldBytesIn(picture)]),
  );
  const sizes = sizeTicks(
    most(used, ([, bytes]) => bytes),
    2,
  );
  const y = scale(sizes.at(-1), middle, 8);
  const shape = (name, points) =>
    svg(`polygon.${name}`, {
      points: polyline([
        [LEFT, middle],
        ...points.map(([x, bytes]) => [x, y(bytes)]),
        [points.at(-1)?.[0] ?? LEFT, middle],
      ]),
    });

  const {
    values: lengths,
    y: tall,
    isLogarithmic,
  } = durationAxis(run.pauses, floor, middle + lanesHeight + 24, 2);
  const radius = run.pauses.length > 300 ? 2 : run.pauses.length > 80 ? 3.5 : 5;
  const stem = (pause) => [
    svg("line.stem", { x1: xOf(pause), x2: xOf(pause), y1: floor, y2: tall(pause.ms) }),
    pauseMark(
      pause.kind,
      xOf(pause),
      tall(pause.ms),
      pause.kind === "young" ? radius : Math.max(radius, 3.5),
    ),
  ];
  const band = (cycle) => {
    const [from, to] = [axis.at(cycle.first, cycle.start_ms), axis.at(cycle.last, cycle.end_ms)];
    return svg(
      "rect.cycle",
      { x: from, width: Math.max(to - from, 2), y: middle + 5, height: 9 },
      svg("title", {}, `${cycle.name}, ${cycle.outcome}`),
    );
  };

  fill(
    chart,
    gridLines(sizes, y, width, size),
    shape("used", used),
    run.young_spaces.length > 0 && shape("used-old", old),
    gridLines(run.pauses.length ? lengths : [], tall, width, roundedMs),
    run.cycles.map(band),
    drawLanes(lanesTop, axis.ofTime, run.phases, run.stalls),
    drawThresholdChanges(lanesTop + lanes.indexOf("tenuring") * LANE_HEIGHT, (step) => places.get(step)),
    run.pauses.filter((pause) => pause.kind === "young").map(stem),
    run.pauses.filter((pause) => pause.kind !== "young").map(stem),
    run.steps
      .filter((step) => !step.collection)
      .map((step) =>
        svg("path.moment", { is: { fault: step.fault }, d: `M${places.get(step)} ${floor}v-16l9 4l-9 4` }),
      ),
    axisLabels(axis.labels, height - 4, width),
    svg("line.cursor", { y1: 0, y2: floor + 4 }),
  );
  fill(byId("timeline-notes"), timelineNotes(isLogarithmic));
  chart.onclick = (event) => {
    const x = event.clientX - chart.getBoundingClientRect().left;
    goTo(stepNearest((step) => Math.abs(places.get(step) - x)));
  };
  chart.moveCursor = () => {
    for (const end of ["x1", "x2"])
      chart.querySelector(".cursor").setAttribute(end, places.get(currentStep()) ?? LEFT);
  };
  chart.moveCursor();
}

function drawTimelineLegend() {
  const swatch = (name, text) => html("span", {}, html(`i.swatch.${name}`), text);
  fill(
    byId("timeline-legend"),
    swatch("used", "heap in use"),
    run.young_spaces.length > 0 && swatch("used-old", "old"),
    run.totals.map((total) =>
      html("span", {}, pauseSymbol(total.kind), `${number(total.count)} ${total.name}`),
    ),
    run.cycles.length > 0 && swatch("cycle", run.cycles[0].name.toLowerCase()),
    thresholdChanges.length > 0 && html("span", {}, html("span.change", {}, "▼▲"), "tenuring threshold"),
    lanesLegend(swatch),
  );
}

/** What pause time is plotted against. If it scans no cards, a pause's work is mostly what it finds alive. */
const SCATTER =
  hasCards && scansInPauses && run.pauses.some(evacuates)
    ? { title: "scanned cards", shows: evacuates, of: (pause) => pause.scanned_cards, ticks, format: number }
    : {
        title: "the heap in use afterwards",
        shows: Boolean,
        of: (pause) => pause.used_after,
        ticks: sizeTicks,
        format: size,
      };

function drawScatter() {
  const chart = byId("scatter");
  const { clientWidth: width, clientHeight: height } = chart;
  const pauses = run.pauses.filter(SCATTER.shows);
  const amounts = SCATTER.ticks(Math.max(most(pauses, SCATTER.of), 4), 4);
  const { values: lengths, y, isLogarithmic } = durationAxis(pauses, height - 26, 12, 4);
  const x = scale(amounts.at(-1), LEFT + 10, width - RIGHT - 10);
  const ring = svg("circle.cursor", { r: 11 });
  fill(
    chart,
    gridLines(lengths, y, width, roundedMs),
    axisLabels(
      amounts.map((value) => [x(value), SCATTER.format(value)]),
      height - 8,
      width,
    ),
    pauses.map((pause) =>
      pauseMark(pause.kind, x(SCATTER.of(pause)), y(pause.ms), pauses.length > 300 ? 3 : 5),
    ),
    ring,
  );
  fill(byId("scatter-heading"), `Pause time against ${SCATTER.title}`);
  fill(
    byId("scatter-notes"),
    isLogarithmic && note("Time is on a log scale."),
    !run.pauses.every(SCATTER.shows) &&
      note("Only young and mixed pauses scan cards, so only those are shown."),
    noteOnChosenPauses(),
    noteOnPictures("A click goes to the nearest."),
  );
  const pointOf = (step) => {
    const pause = step && pauseOf(step);
    return pause && SCATTER.shows(pause) ? [x(SCATTER.of(pause)), y(pause.ms)] : [-1e4, -1e4];
  };
  chart.onclick = (event) => {
    const { left, top } = chart.getBoundingClientRect();
    goTo(
      stepNearest((step) =>
        Math.hypot(pointOf(step)[0] + left - event.clientX, pointOf(step)[1] + top - event.clientY),
      ),
    );
  };
  chart.moveCursor = () => ring.setAttribute("transform", `translate(${pointOf(currentStep())})`);
  chart.moveCursor();
}
