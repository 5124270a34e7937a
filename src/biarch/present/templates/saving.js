// Figures and tables, as files.

const csvRows = new Map(); // of tables whose rows are not all on show

function save(name, address) {
  Object.assign(document.createElement("a"), { download: name, href: address }).click();
}

// A leading apostrophe keeps a spreadsheet from running a label as a formula.
function csvCell(text) {
  const isNumber = /^[-−]?\d{1,3}(,?\d{3})*(\.\d+)?(e[-+−]?\d+)?$/i.test(text);
  if (isNumber) return text.replaceAll("−", "-").replaceAll(",", "");
  return `"${/^(\s*[-=+@]|[\t\r])/.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function saveTable(holder) {
  const rows = csvRows.get(holder)?.() ?? [...holder.querySelectorAll("tr")].map((row) => [...row.cells].map((cell) => cell.textContent));
  const text = rows.map((row) => row.map((cell) => csvCell(String(cell))).join(",")).join("\r\n");
  save(`${holder.dataset.name}.csv`, URL.createObjectURL(new Blob(["\ufeff", text, "\r\n"], { type: "text/csv" })));
}

function saveFigure(figure, kind) {
  const [image, name] = [figure.querySelector("img"), `${figure.id.replace("figure-", "")}.${kind}`];
  if (kind === "svg") return save(name, image.src);
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = ["width", "height"].map((side) => 3 * image.getAttribute(side));
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => save(name, URL.createObjectURL(blob)));
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.save === "csv") saveTable(target.closest(".table"));
  else if (target.dataset.save) saveFigure(target.closest("figure"), target.dataset.save);
});
