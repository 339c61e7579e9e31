// The summary, and what ties the views together.
let chosen = -1;

function choose(index, from = undefined) {
  for (const mark of marks[chosen] ?? []) mark.classList.remove("chosen");
  for (const mark of marks[index]) mark.classList.add("chosen");
  chosen = index;
  showDetails(nodes[index]);
  showLongEdges(index);
  if (!byId("graph").contains(from ?? null)) showInGraph(index);
  showInTable(index);
}

const searchable = nodes.map((node) => {
  const sources = node.sources.flatMap((source) => [source.name, source.op]);
  const reasons = [node.fallback_reason ?? "", ...node.declined_fusions.map(asDeclined)];
  return [node.name, node.op, node.backend, node.kernel, node.attributes, ...sources, ...reasons].map(visible).join("\n").toLowerCase();
});

function search() {
  const words = byId("search").value.toLowerCase().split(" ");
  const found = [];
  nodes.forEach((_, index) => {
    const matches = words.every((word) => searchable[index].includes(word));
    for (const mark of marks[index]) mark.classList.toggle("unmatched", !matches);
    rows[index].hidden = !matches;
    if (matches) found.push(index);
  });
  const share = found.reduce((sum, index) => sum + nodes[index].share, 0);
  byId("count").textContent = found.length < nodes.length ? `${found.length} of ${nodes.length}, ${asPercent(share)} of the time` : nodes.length;
  if (found.length && !found.includes(chosen)) choose(found.reduce((a, b) => (nodes[b].ms > nodes[a].ms ? b : a)));
}

function drawTotals(title, entries) {
  if (entries.length) add(byId("totals"), "h3", {}, title);
  for (const [label, ms] of entries) {
    const line = add(byId("totals"), "div");
    add(line, "span", {}, label);
    add(line, "span", {}, asMs(ms));
  }
}

function grouped(labelsOf) {
  const groups = new Map();
  for (const node of nodes) {
    for (const label of labelsOf(node)) {
      const [count, ms] = groups.get(label) ?? [0, 0];
      groups.set(label, [count + 1, ms + node.ms]);
    }
  }
  return [...groups].map(([label, [count, ms]]) => [`${count} \u00d7 ${label}`, ms]).sort((a, b) => b[1] - a[1]);
}

function drawSummary() {
  const sum = (key) => nodes.reduce((total, node) => total + node[key], 0);
  document.title = visible(`${profile.model || "Model"} \u2013 Ulna profile`);
  byId("model").textContent = visible(profile.model || "Ulna profile");
  const threads = `${profile.threads} thread${profile.threads > 1 ? "s" : ""}`;
  byId("machine").textContent = visible([profile.device, profile.cpu, profile.isa, threads].filter(Boolean).join(" \u00b7 "));
  const figures = {
    [`Median of ${profile.runs} runs`]: asMs(profile.median_ms),
    "In its nodes": asMs(profile.nodes_ms),
    FLOPs: asCount(sum("flops")),
    "GFLOP/s": digits(sum("flops") / profile.median_ms / 1e6),
    Fallbacks: nodes.filter((node) => node.fallback_reason).length,
  };
  for (const [title, value] of Object.entries(figures)) {
    const figure = add(byId("figures"), "div");
    add(figure, "dt", {}, title);
    add(figure, "dd", {}, value);
  }
  for (const key of ["time", ...new Set(nodes.map((node) => node.backend))]) {
    add(byId("legend"), "i", { class: key });
    byId("legend").append(key);
  }
  drawTotals("By kernel", grouped((node) => [`${node.backend}: ${node.kernel}`]));
  drawTotals("Fallbacks", grouped((node) => (node.fallback_reason ? [`${node.op}: ${node.fallback_reason}`] : [])));
  drawTotals("Declined fusions", grouped((node) => node.declined_fusions.map(asDeclined)));
  drawTotals("Loading", profile.phases.map((phase) => [phase.name, phase.ms]));
}

document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
byId("theme").onclick = () => document.documentElement.classList.toggle("dark");
byId("search").oninput = search;
document.onclick = ({ target }) => {
  const mark = target.closest("[data-node]");
  if (mark) choose(Number(mark.dataset.node), mark);
};
drawSummary();
drawStrip();
drawGraph();
makeGraphMovable();
drawTable();
drawRoofline();
drawArena();
search();
