// The chosen curve's chart, and the pointer on the figures.

const SIDE = 999; // of the square in which paths are drawn, which the page stretches

function roundLevels(low, high) {
  const rough = (high - low) / 6;
  const step = [1, 2, 5, 10].map((f) => f * 10 ** Math.floor(Math.log10(rough))).find((s) => s >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step || 0);
}

function levelText(level) {
  const size = Math.abs(level);
  const notation = size >= 1e6 ? "compact" : size > 0 && size < 1e-4 ? "scientific" : "standard";
  return level.toLocaleString("en", { notation, maximumSignificantDigits: 13 }).replace("-", "−");
}

function tick(kind, side, share, text) {
  const mark = element("div", "", kind);
  mark.style[side] = `${100 * share}%`;
  mark.append(element("span", text));
  return mark;
}

function rangeOf(values) {
  const known = values.filter(Number.isFinite);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const pad = high - low > 1e-6 * Math.abs(high) ? 0 : 0.05 * Math.abs(high) || 1;
  return [low - pad, high + pad];
}

function nearest(count, distance) {
  let best = 0;
  for (let item = 1; item < count; item++) if (distance(item) < distance(best)) best = item;
  return best;
}

const timeAt = (panel, share) => nearest(panel.times.length, (time) => Math.abs(panel.x[time] - share));

function drawChart(panel, curve) {
  const fitted = panel.times.map((_, time) => fittedAt(panel, curve, time));
  const observed = panel.times.map((_, time) => observedAt(panel, curve, time));
  const backed = fitted.map((value, time) => (Number.isNaN(observed[time]) ? NaN : value));
  // Where there are no data, the model is followed only as far again as the rest of the curve reaches.
  const [least, most] = rangeOf([...(backed.filter(Number.isFinite).length > 1 ? backed : fitted), ...observed]);
  const [bottom, top] = rangeOf([...fitted, least, most]);
  const [low, high] = [Math.max(bottom, 2 * least - most), Math.min(top, 2 * most - least)];
  const at = (value, time) => `${(SIDE * panel.x[time]).toFixed(1)} ${((SIDE * (high - value)) / (high - low)).toFixed(1)}`;
  const drawn = (value) => value >= low && value <= high;
  const path = (values) => values.map((value, time) => (drawn(value) ? (drawn(values[time - 1]) ? "L" : "M") + at(value, time) : "")).join("");
  const alone = observed.map((value, time) => (drawn(value) && !drawn(observed[time - 1]) && !drawn(observed[time + 1]) ? `M${at(value, time)}h0` : ""));
  const paths = { "unseen-line": path(fitted), "fitted-line": path(backed), "observed-line": path(observed), "observed-dots": alone.join("") };
  for (const [id, d] of Object.entries(paths)) byId(id).setAttribute("d", d);
  byId("chart").style.setProperty("--leader", openCurves.has(curve) ? "grey" : data.curveColours[leaderOf(alphaOf(curve))]);
  const moments = new Set([0.1, 0.37, 0.63, 0.9].map((share) => timeAt(panel, share)));
  byId("scales").replaceChildren(
    ...roundLevels(low, high).map((level) => tick("level", "top", (high - level) / (high - low), levelText(level))),
    ...[...moments].map((time) => tick("moment", "left", panel.x[time], panel.times[time])),
  );
}

// What the point (x, y) of a picture stands for, and where a choice lies on it. All are shares of its size.
function linkOf(picture) {
  const [left, top, right, bottom] = JSON.parse(picture.dataset.box ?? "[0, 0, 1, 1]");
  const corners = JSON.parse(picture.dataset.corners ?? "[]");
  const onMap = (curve) => [0, 1].map((axis) => alphaOf(curve).reduce((sum, weight, j) => sum + weight * corners[j][axis], 0));
  const bar = (bottom - top) / data.curves.length;
  return {
    time: {
      read: (x, _, { panel }) => ({ time: timeAt(data.panels[panel], (x - left) / (right - left)) }),
      place: ({ panel, time }) => [left + (right - left) * data.panels[panel].x[time], top, 0, bottom - top],
    },
    bars: data.barOrder && {
      read: (_, y) => ({ curve: data.barOrder[Math.min(Math.max(Math.floor((y - top) / bar), 0), data.curves.length - 1)] }),
      place: ({ curve }) => [left, top + bar * data.barOrder.indexOf(curve), right - left, bar],
    },
    map: {
      read: (x, y) => ({ curve: nearest(data.curves.length, (curve) => Math.hypot(onMap(curve)[0] - x, onMap(curve)[1] - y)) }),
      place: ({ curve }) => [...onMap(curve), 0, 0],
    },
  }[picture.dataset.link];
}
