// The strip of the run, the roofline and the arena.
const PLOT = { left: 64, right: 546, top: 14, bottom: 258 };

/** By node, and one more for the end: the time at which it starts. */
const starts = [0];
for (const node of nodes) starts.push(starts.at(-1) + node.ms);

function drawStrip() {
  byId("strip").setAttribute("viewBox", "0 0 1000 1");
  const scale = 1000 / (profile.nodes_ms || 1);
  nodes.forEach((node, index) => addMark(byId("strip"), "rect", index, { x: starts[index] * scale, width: node.ms * scale, height: 1 }));
}

function logAxis(values, from, to) {
  const low = Math.floor(Math.log10(1 / largest(values.map((value) => 1 / value))));
  const high = Math.max(low + 1, Math.ceil(Math.log10(largest(values))));
  const ticks = Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i));
  return { ticks, show: asCount, at: (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from) };
}

function linearAxis(most, show, from, to) {
  return { ticks: [0, 1, 2, 3, 4].map((i) => (most * i) / 4), show, at: (value) => from + (value / (most || 1)) * (to - from) };
}

function drawAxes(svg, x, y, xTitle, yTitle) {
  const label = (attributes, text) => add(svg, "text", { class: "tick", "text-anchor": "middle", ...attributes }, text);
  for (const tick of x.ticks) {
    add(svg, "line", { class: "grid", x1: x.at(tick), x2: x.at(tick), y1: PLOT.top, y2: PLOT.bottom });
    label({ x: x.at(tick), y: PLOT.bottom + 16, "text-anchor": tick === x.ticks.at(-1) ? "end" : "middle" }, x.show(tick));
  }
  for (const tick of y.ticks) {
    add(svg, "line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: y.at(tick), y2: y.at(tick) });
    label({ x: PLOT.left - 6, y: y.at(tick) + 4, "text-anchor": "end" }, y.show(tick));
  }
  label({ x: (PLOT.left + PLOT.right) / 2, y: PLOT.bottom + 34 }, xTitle);
  if (yTitle) label({ transform: `translate(18 ${(PLOT.top + PLOT.bottom) / 2}) rotate(-90)` }, yTitle);
}

function drawRoofline() {
  const svg = byId("roofline");
  const points = nodes
    .map((node, index) => ({ index, ms: node.ms, x: node.flops / node.bytes, y: node.flops / node.ms / 1e6 }))
    .filter((point) => point.x > 0 && Number.isFinite(point.x * point.y));
  if (!points.length) return;
  const peakOf = (limits) => Math.max(limits.float_gflops, limits.int8_gflops ?? 0);
  const x = logAxis(points.map((point) => point.x), PLOT.left, PLOT.right);
  const y = logAxis([...points.map((point) => point.y), ...profile.limits.map((limits) => 1.2 * peakOf(limits))], PLOT.bottom, PLOT.top);
  drawAxes(svg, x, y, "FLOPs for each byte", "GFLOP/s");
  for (const [row, limits] of profile.limits.entries()) {
    const peak = peakOf(limits);
    const [near, far] = [limits.bandwidths[0], limits.bandwidths.at(-1)];
    for (const [style, { gigabytes_per_second: speed }] of [["cache", near], ["", far]]) {
      const first = Math.min(x.ticks.at(-1), Math.max(x.ticks[0], y.ticks[0] / speed));
      const corners = [first, Math.max(first, Math.min(peak / speed, x.ticks.at(-1))), x.ticks.at(-1)];
      const line = corners.map((at) => [x.at(at), y.at(Math.max(y.ticks[0], Math.min(peak, at * speed)))]);
      add(svg, "polyline", { class: `roof ${style} ${limits.backend}`, points: line.join(" ") });
    }
    const speeds = `${digits(far.gigabytes_per_second)} GB/s (dashed: ${digits(near.gigabytes_per_second)} in the cache)`;
    const text = `${limits.backend}: ${Math.round(peak)} GFLOP/s, ${speeds}`;
    add(svg, "text", { class: "tick", x: PLOT.right - 4, y: PLOT.bottom - 8 - 16 * row, "text-anchor": "end" }, text);
  }
  for (const point of points.sort((a, b) => b.ms - a.ms)) {
    addMark(svg, "circle", point.index, { cx: x.at(point.x), cy: y.at(point.y), r: 2.5 + 7 * Math.sqrt(point.ms / slowestMs) });
  }
}

function drawArena() {
  const svg = byId("arena");
  const sizeOn = (onDevice) => largest(profile.arena.filter((block) => block.on_device === onDevice).map((block) => block.offset + block.bytes));
  const [host, device] = [sizeOn(false), sizeOn(true)];
  byId("arena-size").textContent = device ? `${asBytes(host)} on the host, and above it ${asBytes(device)} on the device` : asBytes(host);
  const x = linearAxis(profile.nodes_ms, asMs, PLOT.left, PLOT.right);
  const y = linearAxis(host + device, asBytes, PLOT.bottom, PLOT.top);
  drawAxes(svg, x, y, "time in the run; each block belongs to the node that first writes it");
  for (const block of profile.arena) {
    const offset = block.offset + (block.on_device ? host : 0);
    const [left, top] = [x.at(starts[block.first_node]), y.at(offset + block.bytes)];
    const [width, height] = [x.at(starts[block.last_node + 1]) - left, y.at(offset) - top];
    addMark(svg, "rect", block.first_node, { x: left, y: top, width: Math.max(width, 1), height: Math.max(height, 1) });
  }
}
