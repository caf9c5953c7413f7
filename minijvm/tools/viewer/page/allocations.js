// The figures of `--profile-allocations`: under each line of the source, and as one table.

const allocationSites = run.source.flatMap((line) => line.allocations.map((site) => ({ ...site, line })));
const ALLOCATED_BYTES = [
  ["allocated", "bytes"],
  ["survived", "survived_bytes"],
  run.has_generations && ["promoted", "promoted_bytes"],
  ["live at the end", "live_bytes"],
].filter(Boolean);

/** What is live is not known if the run was cut short. */
const sizeOrUnknown = (bytes) => (bytes === null ? "unknown" : exactSize(bytes));
const siteClass = (site) => withoutPackage(site.class_name);

const drawAllocations = (line) =>
  line.allocations.map((site) =>
    html(
      "span.allocation",
      {},
      html("b", {}, `${number(site.objects)} × ${siteClass(site)}`),
      ALLOCATED_BYTES.map(([name, field]) =>
        html(
          "span",
          { style: `--share: ${site[field] / site.bytes}` },
          `${name} `,
          sizeOrUnknown(site[field]),
        ),
      ),
    ),
  );

function drawAllocationTable() {
  byId("allocations").parentElement.hidden = !allocationSites.length;
  const order = new Map(run.source.map((line, index) => [line, -index]));
  const columns = [
    ["line", (site) => order.get(site.line), (site) => [lineLink(site.line), ` ${siteClass(site)}`]],
    ["objects", (site) => site.objects, (site) => number(site.objects)],
    ...ALLOCATED_BYTES.map(([name, field]) => [
      name,
      (site) => site[field],
      (site) => sizeOrUnknown(site[field]),
    ]),
  ];
  const survived = columns.findIndex(([heading]) => heading === "survived");
  drawSortable(byId("allocations"), allocationSites, columns, survived);
}
