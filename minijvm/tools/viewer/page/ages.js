// The age table of a pause, and the changes of the tenuring threshold.

const hasAgeTables = run.has_ages && !run.phases.length;
const ageSteps = hasAgeTables ? run.steps.filter((step) => step.collection && evacuates(pauseOf(step))) : [];

/** The steps after which the threshold is another than at the step before, each with the old value. */
const thresholdChanges = ageSteps
  .map((step, index) => ({
    step,
    from: ageSteps[index - 1]?.collection.next_tenuring_threshold ?? step.collection.tenuring_threshold,
    to: step.collection.next_tenuring_threshold,
  }))
  .filter(({ from, to }) => from !== to);

const describeChange = (from, to) => `${to < from ? "falls" : "rises"} from ${from} to ${to}`;

/** The timeline's lane, with a mark and the new value at each change. */
function drawThresholdChanges(top, xOf) {
  const mark = ({ step, from, to }) =>
    svg(
      "path.change",
      { d: `M${xOf(step)} ${top + (to < from ? 10 : 1)}l-4 ${to < from ? -9 : 9}h8Z` },
      svg("title", {}, `GC(${pauseOf(step).id}): the tenuring threshold ${describeChange(from, to)}`),
    );
  const labels = thresholdChanges.filter(
    ({ step }, index) =>
      !thresholdChanges[index + 1] || xOf(thresholdChanges[index + 1].step) > xOf(step) + 28,
  );
  return [
    thresholdChanges.map(mark),
    labels.map(({ step, to }) => label(xOf(step) + 5, top + 10, "start", String(to))),
  ];
}

/** Every step has the same scale, so that the bars of two steps can be compared. */
const AGE_SIZES = sizeTicks(
  Math.max(
    most(ageSteps, (step) => Math.max(...step.collection.ages)),
    4,
  ),
  3,
);

function drawAges() {
  if (!ageSteps.length) return;
  const chart = byId("ages");
  const { clientWidth: width, clientHeight: height } = chart;
  const step = currentStep();
  const oldest = ageSteps[0].collection.ages.length - 1;
  const [x, y] = [scale(oldest, LEFT, width - RIGHT), scale(AGE_SIZES.at(-1), height - 26, 12)];
  const axes = [
    gridLines(AGE_SIZES, y, width, size),
    axisLabels(
      range(oldest).map((index) => [x(index + 0.5), String(index + 1)]),
      height - 8,
      width,
    ),
  ];
  if (!ageSteps.includes(step)) {
    fill(chart, axes);
    fill(byId("ages-caption"), "Only a young or mixed pause has an age table.");
    return;
  }
  const { ages, tenuring_threshold: threshold, next_tenuring_threshold: next } = step.collection;
  const border = (selector, age) => {
    const place = x(Math.min(Math.max(age - 1, 0), oldest));
    return svg(selector, { x1: place, x2: place, y1: 4, y2: y(0) });
  };
  const bar = (age) => {
    const tall = ages[age] && Math.max(y(0) - y(ages[age]), 1);
    return svg(
      "rect.age",
      { x: x(age - 1) + 2, width: Math.max(x(1) - x(0) - 4, 1), y: y(0) - tall, height: tall },
      svg("title", {}, `Age ${age}: ${count(ages[age], "byte")}`),
    );
  };
  fill(
    chart,
    axes,
    range(oldest).map((index) => bar(index + 1)),
    next !== threshold && border("line.threshold.earlier", threshold),
    border("line.threshold", next),
  );
  fill(
    byId("ages-caption"),
    `${size(sum(ages, Number))} after this pause. The tenuring threshold `,
    next === threshold ? `stays ${next}` : html("b.change", {}, describeChange(threshold, next)),
    ": the next pause promotes what is right of the dashes.",
  );
}
