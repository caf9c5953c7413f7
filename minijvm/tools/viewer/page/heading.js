// The top of a step: its title, its figures and, in a demo, its story.

const copies = (pause) =>
  pause.copied_bytes > 0 || (run.moves_objects && (evacuates(pause) || pause.kind === "full"));

/** How many pauses between this step and the one before it have no picture. */
function pausesSkippedBefore(index) {
  const earlier = run.steps[index - 1];
  return run.steps[index].pauses_before - (earlier ? earlier.pauses_before + Boolean(earlier.collection) : 0);
}

function titleOf(step) {
  if (step.collection) return [pauseSymbol(pauseOf(step).kind), pauseTitle(pauseOf(step))];
  if (step.position) return `Breakpoint at line ${lineAt(step.position).number}`;
  if (step.fault) return "The fault";
  return step.is_unfinished_pause ? "Before the pause in which the run ended" : "The end of the run";
}

function drawHeading(index) {
  const step = run.steps[index];
  const [pause, skipped] = [pauseOf(step), pausesSkippedBefore(index)];
  const notes = [
    `Step ${index + 1} of ${run.steps.length}`,
    pause?.cause,
    pause && generationNote(pause),
    pause?.evacuation_failed && "evacuation failed",
    pause && pause === longestPause && "the longest",
    step.fault && `found ${step.fault.moment}`,
    skipped > 0 && `after ${count(skipped, "pause")} with no picture`,
  ];
  fill(
    byId("step-heading"),
    html("h2", {}, titleOf(step)),
    html("p.faint", {}, notes.filter(Boolean).join(" · ")),
  );
  fill(byId("figures"), facts(pause ? figuresOf(pause) : [["heap", exactSize(step.before.used_bytes)]]));
  drawStory(index);
}

const figuresOf = (pause) => [
  ["pause", milliseconds(pause.ms)],
  ["heap", [exactSize(pause.used_before), " → ", exactSize(pause.used_after)]],
  hasCards && evacuates(pause) && ["cards scanned", number(pause.scanned_cards)],
  evacuates(pause) && ["roots found", number(pause.found_roots)],
  copies(pause) && ["copied", exactSize(pause.copied_bytes)],
  evacuates(pause) && ["promoted", exactSize(pause.promoted_bytes)],
];

/** A demo has a story for each breakpoint. A pause on the way there is told from its pictures. */
function drawStory(index) {
  const step = run.steps[index];
  const scene = run.steps.slice(index).find((each) => each.narration);
  byId("story").hidden = !scene;
  if (scene)
    fill(
      byId("story"),
      html("p", {}, step.narration || tellPause(step)),
      html("pre", {}, scene.code.join("\n")),
    );
}

function tellPause(step) {
  const pause = pauseOf(step);
  const [before, after] = picturesOf(step);
  const fateOf = (node) => {
    const later = objectWithId(after, node.id);
    if (!later) return run.shows_garbage && "frees NODES";
    if (later.start !== node.start)
      return `moves NODES${hasSpaces ? ` to ${spaceOf(areaAt(after, later.start))}` : ""}`;
    return later.is_known_dead > node.is_known_dead
      ? "finds NODES dead"
      : later.is_marked > node.is_marked && "marks NODES";
  };
  const nodes = before.objects.filter((object) => run.names[object.id] && fateOf(object));
  const chosenRegions = after.relocated.filter((region) => !relocatedAt(before, region.start)).length;
  const deeds = [
    hasCards && evacuates(pause) && `scans ${count(pause.scanned_cards, "card")}`,
    chosenRegions > 0 && `chooses ${count(chosenRegions, "region")} to empty`,
    ...[...Map.groupBy(nodes, fateOf)].map(([fate, alike]) =>
      fate.replace("NODES", inWords(alike.map(objectName))),
    ),
  ].filter(Boolean);
  const name = [pauseTitle(pause), generationNote(pause)].filter(Boolean).join(", ");
  return `Pause ${pause.number + 1} of the demo is ${name}. It ${inWords(deeds) || "moves no node"}.`;
}
