// What the screens of `serve` share: work kept in the tab, one way to ask, one way to fail, and saving.
const note = (className, ...content) => element("p", { className }, ...content);
const valuesOf = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => typeof value === "string"));
const fill = (form, values) => Object.keys(valuesOf(form)).forEach((name) => (form.elements[name].value = values[name] ?? ""));

function store(key, value) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

// For what must never stand in an address. If it does not fit, leaving the page asks first.
const tab = {
  unsaved: {},
  get: (key) => tab.unsaved[key] ?? JSON.parse(sessionStorage.getItem(key)),
  set(key, value) {
    try {
      if (!store(key, value)) sessionStorage.removeItem("answers"), sessionStorage.setItem(key, JSON.stringify(value));
      delete tab.unsaved[key];
    } catch {
      sessionStorage.removeItem(key);
      tab.unsaved[key] = value;
    }
  },
};
addEventListener("beforeunload", (event) => Object.keys(tab.unsaved).length && event.preventDefault());

// The latest answers, so that Back shows what was there. They are the first to give way to a draft.
const KEPT_ANSWERS = 24;
const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
const answers = {
  all: () => JSON.parse(sessionStorage.getItem("answers")) ?? [],
  get: (key) => answers.all().find(([own]) => own === key)?.[1],
  set(key, answer) {
    const kept = [[key, answer], ...answers.all().filter(([own]) => own !== key)].slice(0, KEPT_ANSWERS);
    while (!store("answers", kept) && kept.length) kept.pop();
  },
};

// Where the reader is: the page's scroll, its tables' and the open folds. Each entry of the history has its own.
const place = {
  held: true,
  keep() {
    if (place.held) return;
    const [folds, boxes] = [$$("details").map((fold) => fold.open), $$(".scroll").map((box) => [box.scrollLeft, box.scrollTop])];
    history.replaceState({ top: scrollY, folds, boxes }, "");
  },
  // Nothing is kept while the page fills, and a reader who moves meanwhile is left there.
  async after(filling) {
    const [state, turn, moves] = [history.state, (place.held = {}), new AbortController()];
    for (const type of ["wheel", "touchmove", "keydown", "pointerdown"])
      addEventListener(type, () => ((place.held = false), moves.abort()), { signal: moves.signal, passive: true });
    try {
      await filling();
    } finally {
      moves.abort();
      if (place.held === turn) {
        $$("details").forEach((fold, at) => (fold.open = state?.folds[at] ?? fold.open));
        $$(".scroll").forEach((box, at) => state?.boxes[at] && box.scrollTo(...state.boxes[at]));
        if (state) scrollTo(0, state.top);
        place.held = false;
      }
    }
  },
};
history.scrollRestoration = "manual";
for (const type of ["scroll", "toggle"]) addEventListener(type, () => (clearTimeout(place.timer), (place.timer = setTimeout(place.keep, 150))), true);
for (const type of ["click", "submit", "beforeunload"]) addEventListener(type, place.keep, true);

// A new request of one kind cancels the last, so a late answer cannot overwrite a newer one.
const requests = {};
function latest(kind) {
  requests[kind]?.abort();
  return (requests[kind] = new AbortController()).signal;
}

async function post(path, body, options = {}) {
  if (body?.constructor === Object) body = JSON.stringify(body);
  const response = await fetch(path, { method: "POST", body, ...options }).catch((error) => {
    throw error.name === "AbortError" ? error : Error("msabert does not answer. Is it still running?");
  });
  const answer = await (options.file && response.ok ? response.blob() : response.json());
  if (!response.ok) throw Error(answer.error);
  return answer;
}

async function busy(text, work) {
  Object.assign($("#busy"), { hidden: false, textContent: text });
  try {
    return await work;
  } finally {
    $("#busy").hidden ||= $("#busy").textContent === text;
  }
}

const upload = (path, file) =>
  busy(`Reading ${file.name}…`, post(path, file, { headers: { "X-File-Name": encodeURIComponent(file.name) }, signal: latest("file") }));
const worded = (text) => text.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));

// Whatever goes wrong is shown, and the forms keep what was typed.
async function attempt(action) {
  $("#error").hidden = true;
  try {
    await action();
  } catch (error) {
    if (error.name === "AbortError") return;
    Object.assign($("#error"), { hidden: false }).replaceChildren(...worded(error.message));
  }
}

function on(target, type, action) {
  target?.addEventListener(type, (event) => (event.preventDefault(), attempt(() => action(event))));
}

// Until its answer comes, a part of the page says that it waits. What it held is marked as earlier.
function outdate(part, text, className = "waiting") {
  for (const old of $$(":scope > .status", part)) old.remove();
  part.classList.toggle("outdated", part.children.length > 0);
  const earlier = part.children.length ? " What follows is from before your last change." : "";
  part.prepend(note(`notice status ${className}`, ...worded(text + earlier)));
}

async function load(part, path, values, signal, back = false, arrived = () => {}) {
  const key = path + JSON.stringify(values);
  const answer = (back && answers.get(key)) || (await post(path, values, { signal }));
  answers.set(key, answer);
  arrived();
  part.innerHTML = answer.html; // The server has escaped it.
  part.classList.remove("outdated");
  return answer;
}

function name(title) {
  $("h1").textContent = document.title = title;
}

function download(content, ending, title = document.title) {
  const href = URL.createObjectURL(new Blob([content]));
  element("a", { href, download: title.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60) + ending }).click();
}

function onFile(action) {
  const input = $("#file");
  on(input, "change", () => input.files[0] && action(input.files[0]).finally(() => (input.value = "")));
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    const [file] = event.dataTransfer.files;
    if (file) event.preventDefault(), attempt(() => action(file, event.target));
  });
}

// Search and Landscape: the form stands in the address, and the results follow the address.
const query = $("form[data-ask]");
if (query) {
  const [results, title, key] = [$("#results"), $("h1").textContent, `documents ${location.pathname}`];
  const own = () => tab.get(key) ?? [];
  const boxes = $$("textarea", query);
  let shown = null; // What the results are of: the form's values, and its lists with one id on each line.
  const entries = (box) =>
    shown?.lists && shown.values[box.name] === box.value ? shown.lists[box.name] : box.value.split("\n").map((line) => line.trim()).filter(Boolean);
  function showMarks() {
    const lists = Object.fromEntries(boxes.map((box) => [box.name, new Set(entries(box))]));
    for (const mark of $$(".mark")) mark.ariaPressed = lists[mark.name].has(mark.value);
  }
  document.addEventListener("drawn", showMarks);
  // `steady` is a part of the results that stays where it is on the screen.
  async function follow(back = false, steady = null) {
    const signal = latest("query");
    fill(query, address.read());
    const values = { ...valuesOf(query), documents: own(), topics: tab.get(`topics ${address.read().topics}`) ?? {} };
    let restore = null;
    const names = own().map((draft) => draft.title || draft.id).join("; ");
    const forget = element("button", { className: "link", type: "button", onclick: () => (tab.set(key, []), attempt(follow)) }, "Remove them");
    $("#documents")?.replaceChildren(...(names ? [`Also seeds, kept in this tab only and not in the saved list: ${names}. `, forget] : []));
    try {
      if (!(values.text || values.seeds || names || query.dataset.always)) return results.replaceChildren(), name(title);
      if (!steady) outdate(results, query.dataset.waiting);
      const loading = load(results, query.dataset.ask, values, signal, back, () => (restore = steady && holding(steady)));
      const answer = await (steady ? busy(query.dataset.waiting, loading) : loading);
      shown = { values, lists: answer.lists };
      name(answer.title);
    } catch (error) {
      if (!signal.aborted) results.replaceChildren(), name(title);
      throw error;
    } finally {
      if (!signal.aborted) openListing(), showMarks(), restore?.();
    }
  }
  function holding(selector) {
    const part = () => $(selector, results);
    const [top, folds] = [part()?.getBoundingClientRect().top, $$("details", results).map((fold) => fold.open)];
    const { scrollLeft, scrollTop } = $(`${selector} .scroll`, results) ?? {};
    const focused = results.contains(document.activeElement);
    return () => {
      if (!part() || top === undefined) return;
      $$("details", results).forEach((fold, at) => (fold.open = folds[at] ?? fold.open));
      $(".scroll", part()).scrollTo(scrollLeft, scrollTop);
      if (focused) $(".scroll", part()).focus({ preventScroll: true });
      scrollBy(0, part().getBoundingClientRect().top - top);
    };
  }
  const ask = (more = { topics: "" }, steady = null) => (address.write({ ...valuesOf(query), ...more }, true), follow(false, steady));
  function add(list, ids) {
    for (const box of boxes) box.value = [...entries(box).filter((entry) => !ids.includes(entry)), ...(box.name === list ? ids : [])].join("\n");
  }
  // The topics that the reader has seen are kept until the form is sent again.
  function keptTopics() {
    let { topics } = address.read();
    if (listing && !tab.get(`topics ${topics}`)) {
      const at = listing.columns.findIndex(({ name }) => name === "topic");
      const members = (name) => listing.rows.filter(({ cells }) => cells[at][0] === name).map(({ cells }) => cells[0][0]);
      const names = $$(".topics button").map((button) => button.dataset.value);
      store(`topics ${(topics = Date.now().toString(36))}`, Object.fromEntries(names.map((name) => [name, members(name)])));
    }
    return { topics };
  }
  // A second click takes a mark back.
  function mark(button) {
    add(button.ariaPressed === "true" ? null : button.name, [button.value]);
    showMarks();
    return ask(keptTopics(), [".listing", "#asked", "#examples"].find((part) => button.closest(part)));
  }
  on(query, "submit", () => ask());
  addEventListener("popstate", () => attempt(() => place.after(() => follow(true))));
  query.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.name === "text" && !event.shiftKey && !event.isComposing) event.preventDefault(), query.requestSubmit();
  });
  document.addEventListener("click", ({ target }) => {
    if (target.matches(".mark")) attempt(() => mark(target));
    if (target.matches('a[href^="/owners#"]')) scrollTo(0, 0);
    if (target.dataset.code) (query.elements.cpc.value = target.dataset.code), query.requestSubmit();
    if (target.dataset.list) download(`${query.elements[target.dataset.list].value}\n`, ".txt", target.dataset.list);
  });
  if ($("#file"))
    onFile(async (file, target) => {
      const { ids, documents, html } = await upload("/landscape/read", file);
      const list = target?.closest?.("textarea")?.name ?? (/^exclude/i.test(file.name) ? "exclude" : "seeds");
      $("#reading").innerHTML = html;
      $("#reading").prepend(note("soft", `${file.name} was added to the ${list === "seeds" ? "seeds" : "patents that do not belong"}.`));
      if (list === "seeds") tab.set(key, [...own(), ...documents]);
      add(list, list === "seeds" ? ids : [...ids, ...documents.map(({ id }) => id)]);
      if (query.elements.seeds.value || own().length) await ask();
      else address.write(valuesOf(query));
    });
  attempt(() => place.after(() => follow(cameBack)));
} else if (!$("#draft")) place.after(() => {});

// A portfolio's job has an address of its own, which shows its progress and then its scores.
const job = $("#job");
if (job)
  attempt(async () => {
    on($("button", job), "click", () => post(`${location.pathname}/stop`));
    for (;;) {
      const { done, total, ended } = await post(location.pathname);
      if (ended) return location.reload();
      if (total) Object.assign($("progress"), { max: total, value: done });
      $("span", job).textContent = total ? `Scored ${commas(done)} of ${commas(total)} documents.` : "Reading the file…";
      await new Promise((resolve) => setTimeout(resolve, 400));
    }
  });
on($("#columns"), "submit", async ({ target }) => {
  await post(`${location.pathname}/columns`, valuesOf(target));
  // The filters and the reader's place were of the earlier scores, so leaving must not keep them either.
  place.held = true;
  history.replaceState(null, "", location.pathname);
  location.reload();
});
// A page that the browser kept may be of earlier scores, or show choices that were not scored.
addEventListener("pageshow", ({ persisted }) => $("#columns") && (persisted ? location.reload() : $("#columns").reset()));
on($("#workbook"), "click", async () => {
  const shown = { rows: listing.kept.map((row) => row.number), note: listing.note };
  download(await post(`${location.pathname}/scores.xlsx`, shown, { file: true }), ".xlsx");
});

// The page holds its style, script and images, so a copy without the forms stands alone.
on($("#save"), "click", () => {
  const copy = document.documentElement.cloneNode(true);
  document.dispatchEvent(new CustomEvent("saving", { detail: copy }));
  for (const part of $$(".live", copy)) part.remove();
  for (const table of new Set($$(".mark", copy).map((mark) => mark.closest("table")))) {
    const at = $(".mark", table).parentElement.cellIndex;
    if (table.closest(".listing")) for (const row of table.rows) Object.assign(row.cells[at], { hidden: true }).replaceChildren();
    else for (const row of table.rows) row.cells[at].remove();
  }
  for (const link of $$('a[href^="/"]', copy))
    if (!link.dataset.point) link.replaceWith(...link.childNodes);
    else if (link.dataset.outside) link.setAttribute("href", link.dataset.outside);
    else link.removeAttribute("href");
  if ($(".waiting", copy)) $("h1", copy).after(note("notice warn", "This file was saved before all its parts were finished. They are marked."));
  if (listing) {
    const held = new Set(listing.kept.map(({ cells }) => cells[0][0]));
    for (const point of $$("[data-point]:not([href])", copy)) if (!held.has(point.dataset.point)) point.classList.add("inert");
    const rows = listing.kept.map(({ cells }) => cells.map(([text, value, link]) => [text, value, link.startsWith("/") ? "" : link]));
    $(".listing script", copy).textContent = JSON.stringify({ columns: listing.columns, rows }).replaceAll("<", "\\u003c");
    if (listing.note) $("h1", copy).after(note("notice warn", `${listing.note} The table in this file holds only those. All else describes every row.`));
  }
  download(`<!doctype html>\n${copy.outerHTML}`, ".html", $("h1", copy).textContent);
});
