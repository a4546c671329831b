// Sorting for any table, searching and paging for a portfolio, and open folds on paper.
const PAGE_ROWS = 50;
const portfolio = document.querySelector("table.portfolio");
let first = 0;

function sort(heading) {
  const collator = new Intl.Collator("en", { numeric: true });
  const numeric = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const body = heading.closest("table").tBodies[0];
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: (numeric ? cell.dataset.value : cell.textContent.trim()) || null };
  });
  keyed.sort((a, b) => {
    if (a.key === null || b.key === null) return (a.key === null) - (b.key === null);
    const order = numeric ? a.key - b.key : collator.compare(a.key, b.key);
    return descending ? -order : order;
  });
  body.replaceChildren();
  keyed.forEach(({ row }) => body.append(row));
}

// A row that fails a filter is hidden. One on another page is only off the screen, and still prints.
function show(start) {
  const words = document.getElementById("words").value.toLowerCase().split(/\s+/);
  const filters = [...document.querySelectorAll("[data-column]")].filter((input) => input.value);
  const rows = [...portfolio.tBodies[0].rows];
  for (const row of rows) {
    row.words ??= [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    const passes = (input) => {
      const text = row.cells[input.dataset.column].textContent;
      if (input.type !== "number") return text === input.value;
      return parseFloat(text.replaceAll(",", "")) >= input.valueAsNumber;
    };
    row.hidden = !(words.every((word) => row.words.includes(word)) && filters.every(passes));
  }
  const kept = rows.filter((row) => !row.hidden);
  if (start >= 0 && (start < kept.length || !start)) first = start;
  kept.forEach((row, at) => row.classList.toggle("on", at >= first && at < first + PAGE_ROWS));
  const [from, to, all] = [first + 1, Math.min(first + PAGE_ROWS, kept.length), kept.length].map((n) =>
    n.toLocaleString("en"),
  );
  document.getElementById("shown").textContent = kept.length ? `${from} to ${to} of ${all}` : "No row fits";
}

document.addEventListener("click", ({ target }) => {
  const heading = target.closest("table.sortable th");
  if (heading) sort(heading);
  if (heading && portfolio?.contains(heading)) show(0);
  if (target.matches(".pager button")) show(first + PAGE_ROWS * target.dataset.step);
});

if (portfolio) {
  document.querySelector(".filters").addEventListener("input", () => show(0));
  show(0);
}

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open]):not(:has(> .cap))");
  closed.forEach((fold) => (fold.open = true));
  addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
});
