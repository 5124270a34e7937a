// The fit's numbers, and how they are written.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("numbers").textContent);
const [k, c] = [data.curveArchetypes.length, data.timeArchetypes.length];

function unpacked(text, Type = Float32Array) {
  return new Type(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

for (const name of ["alpha", "intervals", "errors", "observedShares", "gamma"]) data[name] = unpacked(data[name]);
for (const panel of data.panels) {
  [panel.x, panel.observed] = [unpacked(panel.x), unpacked(panel.observed)];
  [panel.profiles, panel.archetypes] = [unpacked(panel.profiles, Float64Array), unpacked(panel.archetypes, Float64Array)];
  panel.filled = unpacked(panel.filled, Uint8Array);
}

const placesOf = (items) => new Map(items.map((item, place) => [item, place]));
const [valued, openCurves, openTimes] = [data.valued, data.open, data.openTimes].map(placesOf);
const line = (numbers, row, length) => [...numbers.subarray(row * length, (row + 1) * length)];
const alphaOf = (curve) => line(data.alpha, curve, k);
const gammaOf = (time) => line(data.gamma, time, c);
const leaderOf = (weights) => weights.indexOf(Math.max(...weights));
const nameOf = (curve) => data.curves[curve] + (data.fullNames[curve] ? ` (${data.fullNames[curve]})` : "");

function fittedAt(panel, curve, time) {
  const value = alphaOf(curve).reduce((sum, weight, j) => sum + weight * panel.profiles[j * panel.times.length + time], 0);
  if (!panel.scale) return value;
  return panel.scale.name === "log" ? Math.exp(value) : panel.scale.level + panel.scale.width * Math.sinh(value);
}

// NaN in a gap, and undefined if the page does not hold this curve's values.
function observedAt(panel, curve, time) {
  return valued.has(curve) ? panel.observed[valued.get(curve) * panel.times.length + time] : undefined;
}

function numberText(value, digits) {
  const size = Math.abs(value);
  const notation = size >= 1e12 || (size > 0 && size < 1e-4) ? "scientific" : "standard";
  const kept = Math.max(digits, size >= 1 && size < 1e12 ? Math.min(Math.ceil(Math.log10(size)), 7) : 0);
  return value.toLocaleString("en", { notation, maximumSignificantDigits: kept }).replace("-", "−");
}

const modelText = (value) => numberText(value, 3);
const observedText = (value) => (value === undefined ? "not in this page" : Number.isNaN(value) ? "no data" : numberText(value, 6));
const weightText = (weight) => Math.min(Math.max(weight, 0), 1).toFixed(2);

function blendText(names, weights, ends) {
  const parts = weights.map((weight, j) => ({ weight, j })).sort((a, b) => b.weight - a.weight);
  const amount = ({ weight, j }) => (ends ? `${weightText(ends[2 * j])} to ${weightText(ends[2 * j + 1])}` : weightText(weight));
  return parts.filter((part) => ends || part.weight >= 0.005).map((part) => `${amount(part)} on “${names[part.j]}”`).join(", ");
}

const curveRanges = (curve) => blendText(data.curveArchetypes, alphaOf(curve), line(data.intervals, curve, 2 * k));

function curveBlend(curve) {
  return openCurves.has(curve) ? `${curveRanges(curve)} (left open by gaps)` : blendText(data.curveArchetypes, alphaOf(curve));
}

function timeBlend(time) {
  return blendText(data.timeArchetypes, gammaOf(time)) + (openTimes.has(time) ? " (left open by gaps)" : "");
}

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}
