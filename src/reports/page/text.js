// The profile, and ways to show its values. A model's own text only ever becomes a text node.
const byId = (id) => document.getElementById(id);
const profile = JSON.parse(byId("profile").textContent);
const nodes = profile.nodes;
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const slowestMs = largest(nodes.map((node) => node.ms)) || 1;

/** Control characters and marks of direction become escapes. */
const visible = (text) =>
  String(text).replace(/[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

/** Appends an element, which is SVG inside SVG. */
function add(parent, tag, attributes = {}, text = undefined) {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = visible(text);
  return parent.appendChild(element);
}

/** By node: the elements that stand for it, in every view. */
const marks = nodes.map(() => []);

function addMark(parent, tag, index, attributes = {}) {
  const mark = add(parent, tag, { ...attributes, class: nodes[index].backend, "data-node": index });
  if (tag !== "tr") add(mark, "title", {}, `${nodes[index].name}: ${asMs(nodes[index].ms)}`);
  marks[index].push(mark);
  return mark;
}

const digits = (value) => String(Number(value.toPrecision(3)));

function scaled(value, base, units) {
  let unit = 0;
  for (; value >= base && unit + 1 < units.length; ++unit) value /= base;
  return digits(value) + units[unit];
}

const asCount = (count) => scaled(count, 1000, ["", " k", " M", " G", " T"]);
const asBytes = (bytes) => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB"]);
const asMs = (ms) => (ms < 1 ? `${digits(1000 * ms)} \u00b5s` : `${digits(ms)} ms`);
const asPercent = (share, places = 1) => `${(100 * share).toFixed(places)}%`;
const asType = (tensor) => `${tensor.dtype} [${tensor.shape.join(", ")}]`;
const asDeclined = (declined) => `${declined.op} ${declined.fusion}: ${declined.reason}`;
