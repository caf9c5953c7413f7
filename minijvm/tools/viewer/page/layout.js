// Gives the step's panel one height for the whole run, so that nothing on the page jumps between steps.

const MOST_MEASURED = 16;

/** In a small window, and in a demo, the step matters more than the timeline and comes before it. */
function placeTimeline() {
  const [step, timeline] = [byId("step"), byId("timeline-panel")];
  const isStepFirst = isDemo || Boolean(getComputedStyle(step).getPropertyValue("--is-small"));
  if (isStepFirst !== (step.nextElementSibling === timeline))
    step[isStepFirst ? "after" : "before"](timeline);
}

/** The steps that are likely to need the most room. To lay out hundreds would take too long. */
function stepsToMeasure() {
  const indices = range(run.steps.length);
  if (indices.length <= MOST_MEASURED) return indices;
  const wordsOf = (index) => {
    drawHeading(index);
    return byId("step-top").textContent.length;
  };
  const kindOf = (index) => [pauseOf(run.steps[index])?.kind, showsObjects(run.steps[index])].join();
  const rowsOf = (index) =>
    sum(picturesOf(run.steps[index]), (each) => each.objects.length + each.relocated.length);
  return [...Map.groupBy(indices, kindOf).values()].flatMap((alike) => [
    ...new Set([bestOf(alike, wordsOf), bestOf(alike, rowsOf)]),
  ]);
}

/** What does not fit into the window scrolls within the panel. */
function fitStepPanel() {
  const [panel, choice] = [byId("step"), { ...chosen }];
  panel.classList.add("measuring");
  const heights = stepsToMeasure().map((step) => {
    Object.assign(chosen, { step, part: null });
    drawHeading(step);
    drawCloseUp(currentStep());
    drawHeap();
    return { top: byId("step-top").offsetHeight, stage: byId("stage").offsetHeight };
  });
  Object.assign(chosen, choice);
  for (const name of ["top", "stage"])
    panel.style.setProperty(`--${name}`, `${most(heights, (each) => each[name]) + 1}px`);
  panel.style.setProperty("--above", `${panel.offsetTop}px`);
  panel.classList.remove("measuring");
}

/** Scrolls the heap, but never the page, until the element is in view. */
function revealInHeap(element) {
  if (!element) return;
  const frame = byId("heap-frame");
  const [box, view] = [element, frame].map((each) => each.getBoundingClientRect());
  const heading = element.closest(".pane").querySelector("h3").offsetHeight; // It stays at the top.
  if (box.top < view.top + heading || box.bottom > view.bottom)
    frame.scrollTop += box.top - view.top - Math.max(view.height - box.height, 0) / 2;
}
