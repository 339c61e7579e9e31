// The table of nodes, and the details of one.
const COLUMNS = [
  { title: "#", width: 50, value: (_, index) => index, rises: true },
  { title: "Name", value: (node) => node.name, rises: true },
  { title: "Operator", width: 160, value: (node) => node.op, rises: true },
  { title: "Kernel", width: 170, value: (node) => `${node.backend}: ${node.kernel}`, rises: true },
  { title: "Time", width: 76, value: (node) => node.ms, show: asMs },
  { title: "Share", width: 66, value: (node) => node.share, show: asPercent },
  { title: "FLOPs", width: 74, value: (node) => node.flops, show: asCount },
  { title: "Bytes", width: 80, value: (node) => node.bytes, show: asBytes },
  { title: "Of limit", width: 80, value: (node) => node.share_of_limit ?? 0, show: (share) => (share ? asPercent(share, 0) : "") },
];
const rows = [];

function sortBy(column, rises) {
  const order = nodes.map((node, index) => ({ index, key: column.value(node, index) }));
  const compare = typeof order[0]?.key === "string" ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  order.sort((a, b) => (rises ? 1 : -1) * compare(a.key, b.key));
  const sorted = document.createDocumentFragment();
  for (const { index } of order) sorted.append(rows[index]);
  byId("nodes").tBodies[0].append(sorted);
  for (const other of COLUMNS) other.header.removeAttribute("aria-sort");
  column.header.setAttribute("aria-sort", rises ? "ascending" : "descending");
}

function drawRow(node, index) {
  rows[index] = addMark(byId("nodes").tBodies[0], "tr", index);
  for (const column of COLUMNS) {
    const value = column.value(node, index);
    const cell = add(rows[index], "td", column.show ? { class: "number" } : { title: visible(value) }, column.show?.(value) ?? value);
    if (column.title === "Kernel") cell.prepend(add(cell, "i"));
    if (column.title !== "Share") continue;
    cell.classList.add("meter");
    cell.style.setProperty("--fill", asPercent(node.ms / slowestMs));
  }
}

function drawTable() {
  byId("nodes").style.setProperty("--columns", COLUMNS.map(({ width }) => (width ? `${width}px` : "1fr")).join(" "));
  for (const column of COLUMNS) {
    column.header = add(byId("nodes").tHead.rows[0], "th", column.show ? { class: "number" } : {});
    add(column.header, "button", { type: "button" }, column.title);
    column.header.onclick = () => {
      const now = column.header.getAttribute("aria-sort");
      sortBy(column, now ? now === "descending" : Boolean(column.rises));
    };
  }
  nodes.forEach(drawRow);
  sortBy(COLUMNS.find((column) => column.title === "Time"), false);
}

function showInTable(index) {
  const scroller = byId("scroller");
  const top = rows[index].getBoundingClientRect().top - scroller.getBoundingClientRect().top;
  if (top < 30 || top > scroller.clientHeight - 30) scroller.scrollTop += top - scroller.clientHeight / 2;
}

function showDetails(node) {
  const rate = (count, unit) => (count && node.ms ? ` (${digits(count / node.ms / 1e6)} ${unit})` : "");
  const facts = {
    "Runs as": [`${node.op}, by the kernel \u201c${node.kernel}\u201d of ${node.backend}`],
    Time: [
      `${asMs(node.ms)}${node.calls > 1 ? ` in ${node.calls} calls` : ""}, ${asPercent(node.share)} of the run` +
        (node.limit ? `, at ${asPercent(node.share_of_limit, 0)} of the ${node.limit} limit` : ""),
    ],
    Work: [`${asCount(node.flops)} FLOPs${rate(node.flops, "GFLOP/s")}, ${asBytes(node.bytes)}${rate(node.bytes, "GB/s")}`],
    Tensors: [`${node.inputs.map(asType).join(", ")} \u2192 ${node.outputs.map(asType).join(", ")}`],
    Attributes: node.attributes ? [node.attributes] : [],
    "Fell back": node.fallback_reason ? [node.fallback_reason] : [],
    "Not fused": node.declined_fusions.map(asDeclined),
    "Stands for": node.sources.length ? [node.sources.map((source) => `${source.name} (${source.op})`).join(", ")] : [],
  };
  byId("details-title").textContent = visible(node.name);
  byId("details").replaceChildren();
  for (const [title, lines] of Object.entries(facts).filter(([, some]) => some.length)) {
    add(byId("details"), "dt", {}, title);
    add(byId("details"), "dd").textContent = lines.map(visible).join("\n");
  }
}
