// One choice of curve, time and indicator, which every chart and table follows, and the address keeps.

let chosen = {};
let charted = "";
const marks = [];
const panelNow = () => data.panels[chosen.panel];
const numbered = (items) => items.map((_, place) => place);

function described({ panel: place, curve, time }, inFull) {
  const panel = data.panels[place];
  const amounts = `observed ${observedText(observedAt(panel, curve, time))}, fitted ${modelText(fittedAt(panel, curve, time))}`;
  const lines = [[`${nameOf(curve)}, ${panel.times[time]}`, `${panel.name} ${amounts}`.trim()], [`Weights of ${data.curves[curve]}`, curveBlend(curve)]];
  if (c) lines.push([`Weights of ${panel.times[time]}`, timeBlend(time)]);
  const cell = (j) => j * panel.times.length + time;
  const value = (j) => modelText(panel.archetypes[cell(j)]) + (panel.filled[cell(j)] ? "*" : "");
  lines.push([data.nouns[1] === "Time" ? "The archetypes then" : "The archetypes there", data.curveArchetypes.map((name, j) => `“${name}” ${value(j)}`).join(", ")]);
  if (inFull && !openCurves.has(curve)) lines.push([`90% ranges of the weights of ${data.curves[curve]}`, curveRanges(curve)]);
  return lines.map(([term, text]) => {
    const paragraph = element("p", ` ${text}`);
    paragraph.prepend(element("b", `${term}:`));
    return paragraph;
  });
}

// Show the choice, or what is pointed at in its place.
function show(pointed = {}) {
  const state = { ...chosen, ...pointed };
  if (charted !== (charted = `${state.panel} ${state.curve}`)) drawChart(data.panels[state.panel], state.curve);
  byId("chosen").textContent = nameOf(state.curve);
  byId("unit").textContent = [data.panels[state.panel].name, data.panels[state.panel].unit].filter(Boolean).join(", ");
  byId("values").replaceChildren(...described(state, true));
  byId("readout").lastChild.replaceChildren(...described(state, false));
  for (const { mark, link } of marks) {
    link.place(state).forEach((share, i) => (mark.style[["left", "top", "width", "height"][i]] = `${100 * share}%`));
  }
}

function adopt(state) {
  const otherPanel = state.panel !== chosen.panel;
  chosen = { ...state, time: Math.min(state.time, data.panels[state.panel].times.length - 1) };
  if (otherPanel) times.list(numbered(panelNow().times));
  curves.reveal(chosen.curve);
  times.reveal(chosen.time);
  byId("indicator").selectedIndex = chosen.panel;
  Object.assign(byId("time"), { max: panelNow().times.length - 1, value: chosen.time });
  byId("time").setAttribute("aria-valuetext", panelNow().times[chosen.time]);
  show();
}

function choose(change) {
  adopt({ ...chosen, ...change });
  const address = new URLSearchParams({ curve: data.curves[chosen.curve], time: panelNow().times[chosen.time] });
  if (panelNow().name) address.set("indicator", panelNow().name);
  history.replaceState(null, "", `#${address}`);
}

function followAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const find = (items, name, otherwise) => (items.includes(address.get(name)) ? items.indexOf(address.get(name)) : otherwise);
  const panel = find(data.panels.map(({ name }) => name), "indicator", 0);
  const labels = data.panels[panel].times;
  adopt({ panel, curve: find(data.curves, "curve", data.worst), time: find(labels, "time", labels.length - 1) });
}

function acts(name) {
  return { point: (item) => show(item === undefined ? {} : { [name]: item }), choose: (item) => choose({ [name]: item }) };
}

// Never rounded up to 100%, which would deny a gap.
const percent = (curve) => `${Math.floor(100 * data.observedShares[curve] + 1e-4)}%`;
const curveColumns = [
  { heading: data.nouns[0], text: nameOf, key: nameOf },
  {
    heading: "Weights (α)",
    text: curveBlend,
    key: (curve) => `${leaderOf(alphaOf(curve))} ${Math.round(1e6 * (1 - Math.max(...alphaOf(curve))))}`,
    colour: (curve) => (openCurves.has(curve) ? "grey" : data.curveColours[leaderOf(alphaOf(curve))]),
  },
  { heading: "Typical error", text: (curve) => data.errorTexts[curve], key: (curve) => data.errors[curve], number: true },
  data.observedShares.some((share) => share < 1) && { heading: "Observed", text: percent, key: (curve) => data.observedShares[curve], number: true },
].filter(Boolean);
const timeColumns = [
  { heading: data.nouns[1], text: (time) => panelNow().times[time] },
  { heading: "Observed", text: (time) => observedText(observedAt(panelNow(), chosen.curve, time)), number: true },
  { heading: "Fitted", text: (time) => modelText(fittedAt(panelNow(), chosen.curve, time)), number: true },
  c && { heading: "Weights (γ)", text: timeBlend, colour: (time) => (openTimes.has(time) ? "grey" : data.timeColours[leaderOf(gammaOf(time))]) },
].filter(Boolean);
const curves = new Listing(byId("curve-table"), curveColumns, { pageSize: data.curves.length > 30 ? 12 : 30, ...acts("curve") });
const times = new Listing(byId("time-table"), timeColumns, { pageSize: 12, ...acts("time") });

const inCsv = (value) => (Number.isFinite(value) ? Number(value.toPrecision(6)) : "");
csvRows.set(curves.holder, () => [
  ["curve", "name", ...data.curveArchetypes, "error", "observed"],
  ...curves.items.map((i) => [data.curves[i], data.fullNames[i], ...[...alphaOf(i), data.errors[i], data.observedShares[i]].map(inCsv)]),
]);
csvRows.set(times.holder, () => [
  ["time", ...["observed", "fitted"].map((kind) => `${data.curves[chosen.curve]} ${kind}`), ...data.timeArchetypes],
  ...times.items.map((t) => [panelNow().times[t], ...[observedAt(panelNow(), chosen.curve, t), fittedAt(panelNow(), chosen.curve, t), ...gammaOf(t)].map(inCsv)]),
]);

byId("chart").dataset.link = "time";
for (const picture of document.querySelectorAll("[data-link]")) {
  const link = linkOf(picture);
  if (!link) continue;
  marks.push({ link, mark: picture.appendChild(element("div", "", `mark ${picture.dataset.link}`)) });
  for (const [event, act] of [["pointermove", show], ["click", choose]]) {
    picture.addEventListener(event, ({ clientX, clientY }) => {
      const box = picture.getBoundingClientRect();
      document.body.classList.add("pointing");
      byId("readout").hidden = picture.id === "chart";
      act(link.read((clientX - box.left) / box.width, (clientY - box.top) / box.height, chosen));
    });
  }
  picture.addEventListener("pointerleave", () => show());
}

const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
byId("search").addEventListener("input", ({ target }) => {
  const wanted = folded(target.value.trim());
  curves.list(numbered(data.curves).filter((curve) => folded(nameOf(curve)).includes(wanted)));
  const exact = curves.items.find((curve) => [data.curves[curve], data.fullNames[curve]].map(folded).includes(wanted));
  if (wanted && curves.items.length) choose({ curve: exact ?? curves.items[0] });
});
byId("time").addEventListener("input", ({ target }) => choose({ time: Number(target.value) }));
byId("indicator").addEventListener("change", ({ target }) => choose({ panel: target.selectedIndex }));
byId("readout").firstChild.addEventListener("click", () => (byId("readout").hidden = true));
document.querySelector("nav").addEventListener("click", (event) => {
  const section = event.target.hash && byId(event.target.hash.slice(1));
  if (!section) return;
  event.preventDefault(); // the address keeps the choice
  section.querySelector("details")?.setAttribute("open", "");
  section.scrollIntoView();
});
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((details) => (details.open = true)));
addEventListener("hashchange", followAddress);

document.body.classList.add("scripted");
byId("explorer").hidden = false;
curves.items = numbered(data.curves);
curves.sortBy(curveColumns[2]);
followAddress();
