// The graph, from Graphviz's plain output, whose unit is an inch and whose y runs upwards.
const INCH = 72;
const BOX = { width: 180, height: 43 };
const centres = [];
const boxes = [];
/** The edges that Graphviz was given. The others are too long, and show only at the chosen node. */
const laidOut = new Set();
const view = { x: 0, y: 0, scale: 0.85 };
const extent = { width: 1, height: 1 };

function shortened(text, most) {
  const letters = [...visible(text)];
  return letters.length > most ? `\u2026${letters.slice(1 - most).join("")}` : letters.join("");
}

function drawNode(index) {
  const node = nodes[index];
  const [x, y] = centres[index];
  const group = addMark(byId("canvas"), "g", index, { transform: `translate(${x - BOX.width / 2} ${y - BOX.height / 2})` });
  boxes[index] = group;
  add(group, "rect", { ...BOX, rx: 6, class: "box" });
  add(group, "rect", { ...BOX, rx: 6, class: "heat", "fill-opacity": (0.75 * node.ms) / slowestMs });
  add(group, "text", { x: 8, y: 18, class: "op" }, node.op.length > 23 ? `${node.op.slice(0, 21)}\u2026` : node.op);
  add(group, "text", { x: 8, y: 34 }, shortened(node.name, 17));
  add(group, "text", { x: BOX.width - 8, y: 34, "text-anchor": "end" }, asMs(node.ms));
}

function drawGraph() {
  const point = (x, y) => [x * INCH, extent.height - y * INCH];
  for (const line of byId("layout").textContent.split("\n")) {
    const [kind, ...words] = line.split(" ");
    const numbers = words.map(Number);
    if (kind === "graph") Object.assign(extent, { width: numbers[1] * INCH || 1, height: numbers[2] * INCH || 1 });
    if (kind === "node") centres[numbers[0]] = point(numbers[1], numbers[2]);
    if (kind !== "edge") continue;
    laidOut.add(`${numbers[0]} ${numbers[1]}`);
    let d = "";
    for (let i = 0; i < numbers[2]; ++i) d += ("MC"[i] ?? " ") + point(numbers[3 + 2 * i], numbers[4 + 2 * i]);
    add(byId("canvas"), "path", { d });
  }
  if (centres.length < nodes.length) {
    byId("graph").style.display = "none";
    byId("no-graph").hidden = false;
    return;
  }
  nodes.forEach((_, index) => drawNode(index));
}

function showLongEdges(index) {
  if (!centres[index]) return;
  const sources = nodes[index].feeders.filter((from) => !laidOut.has(`${from} ${index}`));
  const readers = [...nodes.keys()].filter((to) => nodes[to].feeders.includes(index) && !laidOut.has(`${index} ${to}`));
  const lane = extent.width + 20;
  const bracket = (other) => `M${centres[other]}H${lane}V${centres[index][1]}H${centres[index][0]}`;
  byId("long-edges").setAttribute("d", [...sources, ...readers].map(bracket).join(""));
}

function moveView(x, y, scale) {
  Object.assign(view, { x, y, scale });
  // A browser lays all text out again at each zoom, also that which is out of sight.
  boxes.forEach((box, index) => {
    const [left, top] = [x + centres[index][0] * scale, y + centres[index][1] * scale];
    box.classList.toggle("far", scale < 0.35 || Math.abs(left) > 2 * innerWidth || Math.abs(top) > 2 * innerHeight);
  });
  byId("canvas").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
}

/** As far as that shows no more empty space. */
function centreOn([x, y], scale) {
  const frame = byId("graph").getBoundingClientRect();
  const offset = (at, room, size) => {
    const spare = room - 28 - size * scale;
    return 14 + (spare > 0 ? spare / 2 : Math.min(0, Math.max(spare, room / 2 - 14 - at * scale)));
  };
  moveView(offset(x, frame.width, extent.width), offset(y, frame.height, extent.height), scale);
}

function showInGraph(index) {
  if (centres[index]) centreOn(centres[index], Math.max(view.scale, 0.8));
}

function fittingScale() {
  const frame = byId("graph").getBoundingClientRect();
  return Math.min(1, 0.96 * Math.min(frame.width / extent.width, frame.height / extent.height));
}

/** Keeps the point under the pointer where it is, or else the chosen node if that is in sight, or else the middle. */
function zoom(factor, pointer = undefined) {
  const frame = byId("graph").getBoundingClientRect();
  const box = byId("graph").querySelector(".chosen")?.getBoundingClientRect();
  const points = [pointer && [pointer.clientX, pointer.clientY], box && [box.x + box.width / 2, box.y + box.height / 2]];
  const inSight = ([x, y]) => x >= 0 && x <= frame.width && y >= 0 && y <= frame.height;
  const inFrame = points.filter(Boolean).map(([x, y]) => [x - frame.left, y - frame.top]);
  const [x, y] = inFrame.find(inSight) ?? [frame.width / 2, frame.height / 2];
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
