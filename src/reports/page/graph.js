// The graph, from Graphviz's plain output, whose unit is an inch and whose y runs upwards.
const INCH = 72;
const BOX = { width: 180, height: 43 };
const centres = [];
const view = { x: 0, y: 0, scale: 1 };
const extent = { width: 1, height: 1 };

function shortened(text, most) {
  const letters = [...visible(text)];
  return letters.length > most ? `\u2026${letters.slice(1 - most).join("")}` : letters.join("");
}

function drawNode(index) {
  const node = nodes[index];
  const [x, y] = centres[index];
  const group = addMark(byId("canvas"), "g", index, { transform: `translate(${x - BOX.width / 2} ${y - BOX.height / 2})` });
  add(group, "rect", { ...BOX, rx: 6, class: "box" });
  add(group, "rect", { ...BOX, rx: 6, class: "heat", "fill-opacity": (0.75 * node.ms) / slowestMs });
  add(group, "text", { x: 8, y: 18, class: "op" }, node.op.length > 15 ? `${node.op.slice(0, 14)}\u2026` : node.op);
  add(group, "text", { x: BOX.width - 8, y: 18, "text-anchor": "end" }, asMs(node.ms));
  add(group, "text", { x: 8, y: 34 }, shortened(node.name, 26));
}

function drawGraph() {
  const drawn = new Set();
  let edges = "";
  const point = (x, y) => [x * INCH, extent.height - y * INCH];
  for (const line of byId("layout").textContent.split("\n")) {
    const [kind, ...words] = line.split(" ");
    const numbers = words.map(Number);
    if (kind === "graph") Object.assign(extent, { width: numbers[1] * INCH || 1, height: numbers[2] * INCH || 1 });
    if (kind === "node") centres[numbers[0]] = point(numbers[1], numbers[2]);
    if (kind !== "edge") continue;
    drawn.add(`${numbers[0]} ${numbers[1]}`);
    for (let i = 0; i < numbers[2]; ++i) edges += ("MC"[i] ?? " ") + point(numbers[3 + 2 * i], numbers[4 + 2 * i]);
  }
  if (centres.length < nodes.length) {
    byId("graph").style.display = "none";
    byId("no-graph").hidden = false;
    return;
  }
  let arcs = "";
  nodes.forEach((node, index) => {
    for (const feeder of node.feeders.filter((from) => !drawn.has(`${from} ${index}`))) {
      const [from, to] = [centres[feeder], centres[index]];
      const side = Math.max(from[0], to[0]) + 1.5 * BOX.width;
      arcs += `M${from}C${side},${from[1]} ${side},${to[1]} ${to}`;
    }
  });
  add(byId("canvas"), "path", { d: arcs, class: "long" });
  add(byId("canvas"), "path", { d: edges });
  nodes.forEach((_, index) => drawNode(index));
}

function moveView(x, y, scale) {
  Object.assign(view, { x, y, scale });
  byId("canvas").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  byId("graph").classList.toggle("far", scale < 0.35);
}

function centreOn([x, y], scale) {
  const frame = byId("graph").getBoundingClientRect();
  moveView(frame.width / 2 - x * scale, frame.height / 2 - y * scale, scale);
}

function showInGraph(index) {
  if (centres[index]) centreOn(centres[index], Math.max(view.scale, 0.8));
}

function fittingScale() {
  const frame = byId("graph").getBoundingClientRect();
  return Math.min(1, 0.96 * Math.min(frame.width / extent.width, frame.height / extent.height));
}

/** Keeps the point under the pointer, or else the middle, where it is. */
function zoom(factor, pointer = undefined) {
  const frame = byId("graph").getBoundingClientRect();
  const [x, y] = pointer ? [pointer.clientX - frame.left, pointer.clientY - frame.top] : [frame.width / 2, frame.height / 2];
  const scale = Math.min(3, Math.max(fittingScale() / 2, view.scale * factor));
  moveView(x - ((x - view.x) * scale) / view.scale, y - ((y - view.y) * scale) / view.scale, scale);
}

function makeGraphMovable() {
  const graph = byId("graph");
  byId("zoom-in").onclick = () => zoom(1.5);
  byId("zoom-out").onclick = () => zoom(1 / 1.5);
  byId("zoom-fit").onclick = () => centreOn([extent.width / 2, extent.height / 2], fittingScale());
  graph.onpointermove = (event) => event.buttons && moveView(view.x + event.movementX, view.y + event.movementY, view.scale);
  const onWheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / 400), event);
  };
  graph.addEventListener("wheel", onWheel, { passive: false });
}
