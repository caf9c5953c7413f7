// The keyboard. The heap and each long list is one stop for Tab, and the arrow keys move within it.

const stopsIn = (container) => [...container.querySelectorAll("button:not(.quiet)")];

function offerOneStop(container, stop = stopsIn(container)[0]) {
  for (const button of container.querySelectorAll("button")) button.tabIndex = button === stop ? 0 : -1;
}

function focusStop(container, stop) {
  offerOneStop(container, stop);
  stop.focus();
}

/** The nearest stop in the next row above or below, in the same pane. `way` is -1 or 1. */
function stopInNextRow(stop, way) {
  const from = stop.getBoundingClientRect();
  const distanceTo = (other) => {
    const box = other.getBoundingClientRect();
    const gap = way > 0 ? box.top - from.bottom : from.top - box.bottom;
    const aside =
      Math.max(box.left - from.right, from.left - box.right, 0) + Math.abs(box.left - from.left) / 50;
    return gap < -2 ? Infinity : gap + aside / 4;
  };
  const nearest = bestOf(stopsIn(stop.closest(".pane")), (other) => -distanceTo(other));
  return distanceTo(nearest) < Infinity ? nearest : null;
}

/** A move within the heap also chooses what it arrives at. */
function heapKeys(stop) {
  const stops = stopsIn(byId("heap"));
  const moveTo = (other) => {
    if (!other) return;
    other.focus();
    other.click();
  };
  return {
    ArrowLeft: () => moveTo(stops[stops.indexOf(stop) - 1]),
    ArrowRight: () => moveTo(stops[stops.indexOf(stop) + 1]),
    ArrowUp: () => moveTo(stopInNextRow(stop, -1)),
    ArrowDown: () => moveTo(stopInNextRow(stop, 1)),
    Home: () => moveTo(stops[0]),
    End: () => moveTo(stops.at(-1)),
    PageUp: () => goTo(chosen.step - 1),
    PageDown: () => goTo(chosen.step + 1),
    Escape: () => byId("next").focus(),
  };
}

/** Beyond the first and the last stop of a list, the keys scroll it as usual. */
function listKeys(container, focused) {
  const stops = stopsIn(container);
  const [previous, next] = [-1, 1].map((way) => stops[stops.indexOf(focused) + way]);
  return {
    ArrowUp: previous && (() => focusStop(container, previous)),
    ArrowDown: next && (() => focusStop(container, next)),
  };
}

const STEP_KEYS = {
  ArrowLeft: () => goTo(chosen.step - 1),
  ArrowRight: () => goTo(chosen.step + 1),
  Home: () => goTo(0),
  End: () => goTo(run.steps.length - 1),
};

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { target } = event;
  const container = target.closest(".roving");
  const keys = byId("heap").contains(target)
    ? heapKeys(target)
    : { ...STEP_KEYS, ...(container && listKeys(container, target)) };
  if (!keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
}

/** Redraws the heap and the details, and gives the keyboard's focus back to the same place. */
function keepingFocus(redraw) {
  const [heap, details, focused] = [byId("heap"), byId("details"), document.activeElement];
  const [place, wasInDetails] = [stopsIn(heap).indexOf(focused), details.contains(focused)];
  redraw();
  const stops = stopsIn(heap);
  const isChosen = (stop) => stop?.matches(".chosen");
  const choice = place < 0 || !chosen.part?.isGuess ? stops.find(isChosen) : null;
  const stop = isChosen(stops[place]) ? stops[place] : (choice ?? stops[place] ?? stops[0]);
  offerOneStop(heap, stop);
  offerOneStop(details, null);
  if (place >= 0) stop?.focus({ preventScroll: true });
  if (wasInDetails) details.focus({ preventScroll: true });
}
