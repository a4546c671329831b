// What every page does: state in the address, sorting, the listing, and open folds on paper.
const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const commas = (count) => count.toLocaleString("en");
const collator = new Intl.Collator("en", { numeric: true });

// Text is always set as text.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// After the "#", which no server or log sees.
const address = {
  read: () => Object.fromEntries(new URLSearchParams(location.hash.slice(1))),
  write(values, push = false) {
    const kept = Object.entries({ ...address.read(), ...values }).filter(([, value]) => value);
    const hash = `#${new URLSearchParams(kept)}`;
    if (hash !== (location.hash || "#")) history[push ? "pushState" : "replaceState"](push ? null : history.state, "", hash);
  },
};

// Empty cells come last in both directions.
function compare(a, b, descending) {
  if (a === null || b === null) return (a === null) - (b === null);
  return (descending ? -1 : 1) * (typeof a === "number" ? a - b : collator.compare(a, b));
}

function sortTable(heading) {
  const numeric = heading.classList.contains("number");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.ariaSort = descending ? "descending" : "ascending";
  const key = ({ cells: { [heading.cellIndex]: cell } }) =>
    numeric ? (cell.dataset.value ? +cell.dataset.value : null) : cell.textContent.trim() || null;
  const [body] = heading.closest("table").tBodies;
  body.append(...[...body.rows].sort((a, b) => compare(key(a), key(b), descending)));
}

// Only the rows on the screen are elements. A cell is its text, or [text, value, link].
class Listing {
  constructor(section) {
    const { columns, rows } = JSON.parse($("script", section).textContent);
    Object.assign(this, { section, columns, size: +section.dataset.rows });
    this.rows = rows.map((cells, number) => {
      cells = cells.map((cell) => (typeof cell === "string" ? [cell, null, ""] : cell));
      const words = cells.map(([text], at) => (columns[at].searched ? text : "")).join(" ");
      return { number, cells, words: words.toLowerCase() };
    });
    this.filters = [this.box("Words", "words", { type: "search" }, (row, words) =>
      words.toLowerCase().split(/\s+/).every((word) => row.words.includes(word)))];
    columns.forEach(({ name, choice, spans = [], least }, at) => {
      const values = (row) => row.cells[at][0].split("; ");
      const number = (row) => parseFloat(row.cells[at][0].replaceAll(",", ""));
      if (least)
        this.filters.push(this.box(`${name}, at least`, `least ${name}`, { type: "number", step: "any" }, (row, value) => number(row) >= +value));
      if (!choice) return;
      const menu = element("select", {}, new Option("all", ""));
      const own = [...new Set(this.rows.flatMap(values))].sort(collator.compare);
      const within = (text, span) => spans.includes(span) && +text >= parseInt(span) && +text <= +span.split(" ").pop();
      const held = spans.filter((span) => own.some((text) => within(text, span)));
      for (const value of new Set([...own, ...held])) if (value) menu.add(new Option(value, value));
      this.filters.push(this.box(name, `only ${name}`, menu, (row, value) => values(row).some((text) => text === value || within(text, value))));
      // A saved page may hold only some of the rows.
      for (const button of $$("[data-column]"))
        if (button.dataset.column === name) button.disabled = ![...own, ...held].includes(button.dataset.value);
    });
    this.all = element("input", { type: "checkbox", name: "all" });
    const more = columns.some(({ minor }) => minor) ? [element("label", { className: "tick" }, this.all, " All columns")] : [];
    $(".filters", section).replaceChildren(...this.filters.map(({ input }) => input.parentElement), ...more);
    $(".filters", section).oninput = ({ target }) =>
      this.set({ [target.name]: target === this.all ? (target.checked ? "1" : "") : target.value });
    this.restore();
  }

  box(label, name, input, passes) {
    input = Object.assign(input.tagName ? input : element("input", input), { name, autocomplete: "off" });
    element("label", {}, label[0].toUpperCase() + label.slice(1), input);
    return { label, input, passes };
  }

  set(values) {
    address.write({ page: "", ...values });
    this.restore();
  }

  only(values) {
    this.set({ ...Object.fromEntries(this.filters.map(({ input }) => [input.name, ""])), ...values });
    this.section.scrollIntoView();
  }

  restore() {
    const state = address.read();
    for (const { input } of this.filters) if (input.value !== (state[input.name] ?? "")) input.value = state[input.name] ?? "";
    this.all.checked = !!state.all;
    const active = this.filters.filter(({ input }) => input.value).map((filter) => ({ ...filter, value: filter.input.value }));
    this.kept = this.rows.filter((row) => active.every(({ value, passes }) => passes(row, value)));
    this.sorted = this.columns.findIndex(({ name }) => name === state.sort);
    this.descending = !!state.down;
    const key = ({ cells: { [this.sorted]: [text, value] } }) => (this.columns[this.sorted].numeric ? value : text || null);
    if (this.sorted >= 0) this.kept.sort((a, b) => compare(key(a), key(b), this.descending));
    this.page = Math.max(0, Math.min(parseInt(state.page) || 0, Math.ceil(this.kept.length / this.size) - 1));
    const filters = active.map(({ label, value }) => `${label.toLowerCase()}: ${value}`).join("; ");
    this.note = filters && `${commas(this.kept.length)} of the ${commas(this.rows.length)} rows pass the filter (${filters}).`;
    const clear = element("button", { className: "link screen", onclick: () => this.only({}) }, "Show all");
    Object.assign($(".filtered", this.section), { hidden: !filters }).replaceChildren(this.note, " ", clear);
    const passing = new Set(this.kept.map(({ cells }) => cells[0][0]));
    for (const point of $$("[data-point]")) point.classList.toggle("faint", !passing.has(point.dataset.point));
    this.draw();
  }

  draw(first = this.page * this.size, count = this.size) {
    const rows = this.kept.slice(first, first + count);
    const hidden = this.columns.map(({ minor, marks }) => (minor && !this.all.checked) || (marks && !$("#save")));
    $$("th", this.section).forEach((heading, at) => {
      heading.hidden = hidden[at];
      heading.ariaSort = at === this.sorted ? (this.descending ? "descending" : "ascending") : null;
    });
    const cell = ([text, , link], at) => {
      const { name, numeric, marks } = this.columns[at];
      const outside = link.startsWith("/") ? {} : { target: "_blank", rel: "noreferrer" };
      const mark = (list, label) => element("button", { className: "mark", name: list, value: text, ariaLabel: `${label}: ${text}` }, label);
      const content = !text || (marks && hidden[at]) ? [] : marks ? [mark("seeds", "In"), " ", mark("exclude", "Out")] : [link ? element("a", { href: link, ...outside }, text) : text];
      const made = element("td", { hidden: hidden[at], className: numeric ? "number" : text.length > 24 && !marks ? "long" : "" }, ...content);
      made.dataset.label = name;
      return made;
    };
    const body = element("tbody");
    for (const { cells } of rows) body.append(element("tr", {}, ...cells.map(cell)));
    $("tbody", this.section).replaceWith(body);
    $("#shown").textContent = rows.length ? `${commas(first + 1)} to ${commas(first + rows.length)} of ${commas(this.kept.length)}` : "No row fits";
    const [previous, next] = $$("[data-turn]", this.section);
    [previous.disabled, next.disabled] = [!first, first + count >= this.kept.length];
    document.dispatchEvent(new Event("drawn"));
  }

  sort(at) {
    const down = at === this.sorted ? !this.descending : this.columns[at].numeric;
    this.set({ sort: this.columns[at].name, down: down ? "1" : "" });
  }
}

let listing = null;
const openListing = () => (listing = $(".listing") && new Listing($(".listing")));
openListing();
addEventListener("popstate", () => listing?.restore());

document.addEventListener("click", ({ target }) => {
  const [heading, chosen, point] = ["th", "[data-column]", "[data-point]:not([href])"].map((kind) => target.closest(kind));
  if (heading?.closest(".listing")) listing.sort(heading.cellIndex);
  else if (heading?.closest(".sortable")) sortTable(heading);
  if (chosen) listing.only({ [`only ${chosen.dataset.column}`]: chosen.dataset.value });
  if (point) listing.only({ words: point.dataset.point });
  if (target.dataset.turn) listing.set({ page: String(Math.max(0, listing.page + +target.dataset.turn) || "") });
  if (target.matches(".to-table")) listing.section.scrollIntoView();
});

addEventListener("beforeprint", () => {
  const closed = $$("details:not([open]):not(:has(> .cap))");
  closed.forEach((fold) => (fold.open = true));
  listing?.draw(0, Infinity);
  addEventListener("afterprint", () => (closed.forEach((fold) => (fold.open = false)), listing?.draw()), { once: true });
});
