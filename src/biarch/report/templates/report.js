"use strict";

const byId = (id) => document.getElementById(id);
const drawing = JSON.parse(byId("drawing").textContent);
const table = byId("curve-table");
const headings = [...table.tHead.rows[0].cells];
const archetypes = headings.filter((heading) => heading.classList.contains("weight"));
// Kept in the order of a panel's `curves`, however the table is sorted.
const rows = [...table.tBodies[0].rows];
const collator = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const isNumber = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : isNumber;
  const keyed = rows.map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: isNumber ? parseFloat(cell.dataset.rank ?? cell.textContent) : cell.textContent };
  });
  const compare = isNumber ? (a, b) => a - b : collator.compare;
  keyed.sort((a, b) => (descending ? -1 : 1) * compare(a.key, b.key));
  table.tBodies[0].replaceChildren(...keyed.map(({ row }) => row));
  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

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

function tick(kind, side, percent, text) {
  const mark = document.createElement("div");
  mark.className = kind;
  mark.style[side] = `${percent}%`;
  mark.appendChild(document.createElement("span")).textContent = text;
  return mark;
}

function show(index) {
  const panel = drawing.panels[Math.max(byId("indicator").selectedIndex, 0)];
  const [low, high, ...paths] = panel.curves[index];
  ["fitted-line", "observed-line", "observed-dots"].forEach((id, i) => byId(id).setAttribute("d", paths[i]));
  byId("scales").replaceChildren(
    ...roundLevels(low, high).map((v) => tick("level", "top", (100 * (high - v)) / (high - low), levelText(v))),
    ...panel.ticks.map(([percent, text]) => tick("moment", "left", percent, text)),
  );
  const cells = rows[index].cells;
  const leader = archetypes.find((heading) => heading.textContent === cells[1].textContent);
  byId("fitted-line").style.stroke = leader?.querySelector(".swatch").style.backgroundColor ?? "grey";
  const intervals = drawing.intervals?.[index];
  const weights = archetypes.flatMap((heading, i) => {
    const weight = cells[heading.cellIndex].textContent;
    const text = `${weight} on “${heading.textContent}”`;
    return intervals ? `${text} (${intervals[i]})` : Number(weight) !== 0 ? text : [];
  });
  byId("with-intervals").hidden = !intervals;
  byId("blend").textContent = `${weights.join(", ")}.`;
  byId("chosen").value = index;
  table.querySelector("[aria-current]")?.removeAttribute("aria-current");
  rows[index].setAttribute("aria-current", "true");
}

headings.forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));
byId("chosen").append(...rows.map((row, index) => new Option(row.cells[0].textContent, index)));
byId("chosen").addEventListener("change", (event) => show(Number(event.target.value)));
byId("indicator").addEventListener("change", () => show(Number(byId("chosen").value)));
byId("curves").addEventListener("click", (event) => {
  const button = event.target.closest("tr")?.querySelector("[data-curve]");
  if (button) {
    show(Number(button.dataset.curve));
    byId("viewer").scrollIntoView({ block: "nearest" });
  }
});
byId("viewer").hidden = false;
show(Number(byId("worst").querySelector("[data-curve]").dataset.curve));
