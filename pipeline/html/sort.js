// A click on a heading sorts its table. Cells with data-value sort as numbers; empty ones go last.
for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.lastElementChild.cells];
  const collator = new Intl.Collator("en", { numeric: true });
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const numeric = heading.classList.contains("number");
      const before = heading.getAttribute("aria-sort");
      const descending = before ? before === "ascending" : numeric;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
      const body = table.tBodies[0];
      const keyed = [...body.rows].map((row) => {
        const cell = row.cells[column];
        return { row, key: (numeric ? cell.dataset.value : cell.textContent.trim()) || null };
      });
      keyed.sort((a, b) => {
        if (a.key === null || b.key === null) return (a.key === null) - (b.key === null);
        const order = numeric ? a.key - b.key : collator.compare(a.key, b.key);
        return descending ? -order : order;
      });
      body.replaceChildren();
      keyed.forEach(({ row }) => body.append(row));
    });
  });
}
