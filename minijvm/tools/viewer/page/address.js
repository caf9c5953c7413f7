// The page's address holds what the reader has chosen, so that a reload or a shared link shows the same.

const SWITCHES = ["in-order", "as-objects"];
const QUIET_MS = 100; // Browsers refuse to change the address many times a second.
let pendingAddress;

function addressOfView() {
  const part = chosen.part?.isGuess ? null : chosen.part;
  const fields = {
    step: chosen.step + 1,
    side: part?.side,
    start: part?.start && hex(part.start),
    bytes: part?.bytes,
    object: part?.id,
    line: chosen.isOwnLine ? lineKey(chosen.line.file, chosen.line.number) : undefined,
  };
  for (const { id, checked, defaultChecked } of SWITCHES.map(byId))
    if (checked !== defaultChecked) fields[id] = Number(checked);
  const address = new URL(location.href);
  address.hash = new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined));
  return address;
}

function noteInAddress() {
  clearTimeout(pendingAddress);
  pendingAddress = setTimeout(() => history.replaceState(null, "", addressOfView()), QUIET_MS);
}

/** What does not fit this run is ignored, since an address may have been made for an earlier one. */
function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [step, start, bytes, id] = ["step", "start", "bytes", "object"].map((name) =>
    Number(fields.get(name) ?? NaN),
  );
  chosen.step = run.steps[step - 1] ? step - 1 : Math.max(faultStep, 0);
  const side = fields.get("side");
  const isInHeap = start >= run.heap_start && start < run.heap_start + run.heap_bytes;
  const areCards = hasCards && bytes > 0 && bytes % run.card_bytes === 0 && start === cardStart(start);
  chosen.part = id >= 0 ? { side, id } : isInHeap ? { side, start, ...(areCards && { bytes }) } : null;
  for (const box of SWITCHES.map(byId))
    box.checked = fields.has(box.id) ? fields.get(box.id) === "1" : box.defaultChecked;
  const line = lineByPlace.get(fields.get("line"));
  if (line) chooseLine(line);
}
