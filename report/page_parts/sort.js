// A click on a heading sorts by that column, and a second click reverses it. Blanks stay last.
const collator = new Intl.Collator("en", { numeric: true });

function compareCells(a, b) {
  const difference = a.dataset.number - b.dataset.number;
  return Number.isNaN(difference) ? collator.compare(a.textContent, b.textContent) : difference;
}

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const cells = [...body.rows].map((row) => row.cells[heading.cellIndex]);
    cells.sort((a, b) => (a.textContent === "-") - (b.textContent === "-") || sign * compareCells(a, b));
    for (const cell of cells) body.append(cell.parentElement);
  });
}
