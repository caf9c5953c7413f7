// How a run went wrong: the notices at the top of the page, and the step at the verifier's fault.

const faultStep = run.steps.findIndex((step) => step.fault);

function drawNotices() {
  const draw = ({ headline, place, report, is_fault: isFault }) =>
    html(
      "div.notice",
      {},
      html("b", {}, headline),
      place &&
        html("span", {}, "at ", lineLink(lineOf(place)), " ", html("code", {}, lineOf(place).text.trim())),
      isFault && faultStep >= 0 && link("Show the fault", showFault),
      report && html("details", {}, html("summary", {}, "The whole report"), html("pre", {}, report)),
    );
  fill(byId("notices"), run.notices.map(draw)).hidden = !run.notices.length;
}

function showFault() {
  chosen.part = null;
  showStep(faultStep);
}

/** The classes for a stretch of the heap that has the slot at fault, or that slot's target. */
function faultMarks(step, start, bytes) {
  const has = (address) => start <= address && address < start + bytes;
  return step.fault && { holder: step.fault.holder && has(step.fault.slot), target: has(step.fault.target) };
}

const targetTitle = (fault) => (fault.is_lost ? "would be lost" : "target");

const faultLegend = ({ fault }, entry) =>
  fault && [
    fault.holder > 0 && entry("swatch.holder", "the holder's slot"),
    fault.target > 0 &&
      entry("swatch.target", fault.is_lost ? "the object that would be lost" : "its target"),
  ];

function describeFault(step) {
  const { fault, before } = step;
  const describe = (address, name) => [
    objectAt(before, address) ? objectLink(step, "before", address) : name,
    name ? ` at ${hex(address)}, in ` : `${hex(address)}, in `,
    areaLink(step, "before", address),
  ];
  return [
    "The fault",
    factList([
      ["holder", fault.holder ? describe(fault.holder, fault.holder_name) : "a root"],
      fault.holder > 0 && fault.slot_name && ["slot", fault.slot_name],
      fault.card_state && [
        "its card",
        [cardLink("before", fault.slot), ": ", html("b", {}, fault.card_state)],
      ],
      fault.target > 0 && [targetTitle(fault), describe(fault.target, fault.target_name)],
    ]),
    html("p", {}, fault.lesson),
  ];
}
