// A long table, shown a page at a time. Its items are numbers: curves, or times.

const collator = new Intl.Collator("en", { numeric: true });

class Listing {
  // A column has a `heading` and an item's `text`. It may have a sorting `key`, be a `number`, or have a `colour`.
  constructor(holder, columns, { pageSize, point, choose }) {
    Object.assign(this, { holder, columns, pageSize, items: [], first: 0, table: holder.querySelector("table") });
    const headings = this.table.tHead.insertRow();
    for (const column of columns) {
      column.cell = headings.appendChild(element("th", "", column.number ? "number" : ""));
      column.cell.append(element(column.key ? "button" : "span", column.heading));
      if (column.key) column.cell.addEventListener("click", () => this.sortBy(column));
    }
    for (const [event, act] of [["click", choose], ["pointermove", point]]) {
      this.table.tBodies[0].addEventListener(event, ({ target }) => {
        const row = target.closest("tr");
        if (row) act(Number(row.dataset.item));
      });
    }
    this.table.tBodies[0].addEventListener("pointerleave", () => point(undefined));
    this.table.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1, PageDown: pageSize, PageUp: -pageSize }[event.key];
      if (!step || !this.items.length) return;
      event.preventDefault();
      choose(this.items[Math.min(Math.max(this.items.indexOf(this.chosen) + step, 0), this.items.length - 1)]);
    });
    for (const button of holder.querySelectorAll("[data-turn]")) {
      button.addEventListener("click", () => this.draw(this.first + pageSize * button.dataset.turn));
    }
  }

  sortBy(column) {
    const before = column.cell.getAttribute("aria-sort");
    const sign = (before ? before === "ascending" : column.number) ? -1 : 1;
    const compare = column.number ? (a, b) => (a || 0) - (b || 0) : collator.compare;
    this.order = (a, b) => sign * compare(column.key(a), column.key(b));
    this.columns.forEach((other) => other.cell.removeAttribute("aria-sort"));
    column.cell.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
    this.list(this.items);
  }

  list(items) {
    this.items = this.order ? items.toSorted(this.order) : items;
    this.draw(0);
  }

  reveal(item) {
    this.chosen = item;
    this.draw(Math.max(Math.floor(this.items.indexOf(item) / this.pageSize), 0) * this.pageSize);
  }

  draw(first) {
    if (first < 0 || (first && first >= this.items.length)) return;
    const shown = this.items.slice((this.first = first), first + this.pageSize);
    this.table.tBodies[0].replaceChildren(...shown.map((item) => this.row(item)));
    const [from, to, all] = [first + 1, first + shown.length, this.items.length].map((count) => count.toLocaleString("en"));
    this.holder.querySelector(".range").textContent = shown.length ? `Rows ${from} to ${to} of ${all}.` : "Nothing matches.";
    this.holder.querySelectorAll("[data-turn]").forEach((button) => (button.hidden = this.items.length <= this.pageSize));
  }

  row(item) {
    const row = element("tr");
    row.dataset.item = item;
    if (item === this.chosen) row.setAttribute("aria-current", "true");
    for (const column of this.columns) {
      const cell = row.appendChild(element("td", column.text(item), column.number ? "number" : ""));
      if (column.colour) cell.prepend(Object.assign(element("i", "", "swatch"), { style: `background:${column.colour(item)}` }));
    }
    return row;
  }
}
