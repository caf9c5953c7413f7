// Puts the page together, and steps through the run.

function goTo(index) {
  if (!run.steps[index]) return;
  chosen.step = index;
  const step = currentStep();
  byId("previous").ariaDisabled = index === 0;
  byId("next").ariaDisabled = index === run.steps.length - 1;
  drawHeading(index);
  drawCloseUp(step);
  choose(carryOver(chosen.part, step) ?? likelyChoice(step));
  drawAges();
  byId("timeline").moveCursor();
  byId("scatter").moveCursor();
}

/** Goes to a step from a link that may lie far from the heap. */
function showStep(index) {
  goTo(index);
  byId("next").focus({ preventScroll: true });
  byId("step").scrollIntoView({ block: "nearest" });
}

/** The reader's own choice stays from step to step, so that one card or object can be followed. */
function carryOver(part, step) {
  if (!part || part.isGuess) return null;
  const holds = (side) => !("id" in part) || objectWithId(pictureOf(step, side), part.id);
  const side = [part.side, ...sidesOf(step)].find((each) => sidesOf(step).includes(each) && holds(each));
  return side ? { ...part, side } : null;
}

function choose(part) {
  chosen.part = part;
  keepingFocus(() => {
    drawHeap();
    drawDetails();
  });
  const heap = byId("heap");
  const mark = heap.querySelector(part ? "button.chosen" : ".holder");
  if (!part?.isGuess) revealInHeap(heap.querySelector(":focus") ?? mark);
  noteInAddress();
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
  fill(byId("longest"), stepOfPause.has(longestPause) && pauseLink("Longest pause", longestPause));
}

function drawWhatDependsOnSize() {
  placeTimeline();
  drawTimeline();
  drawScatter();
  fitStepPanel();
  goTo(chosen.step);
}

function showAddress() {
  readAddress();
  drawWhatDependsOnSize();
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

byId("previous").onclick = STEP_KEYS.ArrowLeft;
byId("next").onclick = STEP_KEYS.ArrowRight;
byId("in-order").defaultChecked = isDemo;
for (const box of SWITCHES.map(byId)) box.onchange = drawWhatDependsOnSize;
byId("heap").onmousedown = (event) => {
  event.preventDefault(); // After a click in the heap, the arrow keys still go from step to step.
  document.activeElement.blur();
};
byId("all-pauses").ontoggle = drawPauseTable;
byId("theme").onclick = switchTheme;
byId("step").hidden = !run.steps.length;
byId("ages").parentElement.hidden = !ageSteps.length;
byId("charts").hidden = !run.pauses.length;
addEventListener("keydown", onKey);
addEventListener("resize", drawWhatDependsOnSize);
addEventListener("hashchange", showAddress);

drawHeader();
drawNotices();
drawTimelineLegend();
drawSource();
drawAllocationTable();
drawTotals();
drawLaneTotals();
showAddress();
