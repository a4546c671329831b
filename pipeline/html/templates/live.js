// What the pages of `serve` do. The server escapes all HTML that it sends; other text is set as text.
const $ = (selector) => document.querySelector(selector);
const SECTIONS = ["title", "abstract", "claims", "description"];
const WAITING = {
  answers: "Scoring…",
  closest: "Searching…",
  passages: "Finding the passages behind the score…",
  claims: "Comparing the claims, element by element…",
  terms: "Looking for search terms…",
};

function element(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent });
}

async function post(path, body, options = {}) {
  const response = await fetch(path, { method: "POST", body, ...options }).catch((error) => {
    throw error.name === "AbortError" ? error : Error("msabert does not answer. Is it still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw Error(answer.error);
  return answer;
}

// Whatever goes wrong is shown, and the forms keep what was typed.
function on(target, type, action) {
  target?.addEventListener(type, async (event) => {
    event.preventDefault();
    $("#error").hidden = true;
    try {
      await action(event);
    } catch (error) {
      Object.assign($("#error"), { textContent: error.message, hidden: false }).scrollIntoView({ block: "nearest" });
    }
  });
}

const valuesOf = (form) => Object.fromEntries(new FormData(form));

async function read(file, name) {
  const found = await post("/read", file, { headers: { "X-File-Name": encodeURIComponent(name) } });
  if (found.job) return follow(found.job);
  const form = $("#draft");
  for (const section of SECTIONS) form.elements[section].value = found.draft[section];
  $("#reading").replaceChildren(...found.warnings.map((text) => element("p", "notice warn", text)));
  running?.abort();
  earlier = null;
  for (const part of $("#results").children) part.replaceChildren();
  form.hidden = false;
  form.elements.title.focus();
}

async function follow(job) {
  const box = $("#job");
  const [bar, text, stop] = box.children;
  stop.onclick = () => post(`${job}/stop`);
  box.hidden = false;
  try {
    for (;;) {
      const { done, total, ended } = await post(job);
      if (total) Object.assign(bar, { max: total, value: done });
      text.textContent = total ? `Scored ${done} of ${total} documents.` : "Reading the file…";
      if (ended) break;
      await new Promise((resolve) => setTimeout(resolve, 400));
    }
  } finally {
    box.hidden = true;
  }
  // A draft in this tab must not be lost, so then the portfolio gets a link.
  if (!$("#draft").hidden || $("#paste textarea").value) {
    const link = Object.assign(element("a", "", "Open the portfolio's scores"), { href: job, target: "_blank" });
    $("#drop").append(link, " ");
  } else location.assign(job);
}

let running = null;
let earlier = null;

async function examine() {
  running?.abort();
  const { signal } = (running = new AbortController());
  const draft = valuesOf($("#draft"));
  const parts = [...$("#results").children];
  const before = earlier;
  const now = (earlier = { draft, answers: {}, hits: null });
  $("#heading").textContent = document.title = draft.title || "A draft";
  for (const part of parts) part.replaceChildren(element("p", "soft waiting live", WAITING[part.dataset.step]));
  $("#results").scrollIntoView();
  for (const part of parts) {
    try {
      part.innerHTML = (await post(`/draft/${part.dataset.step}`, JSON.stringify(draft), { signal })).html;
      compare(part, before, now);
    } catch (error) {
      if (signal.aborted) return;
      const said = parts.some((other) => other.textContent === error.message);
      part.replaceChildren(said ? "" : element("p", "notice warn", error.message));
    }
  }
}

// Say what an edit changed: each answer as it was before, and which patents came and went.
function compare(part, before, now) {
  for (const answer of part.querySelectorAll(".answer")) {
    const old = before?.answers[answer.dataset.run];
    now.answers[answer.dataset.run] = answer.textContent;
    if (!old) continue;
    const edited = SECTIONS.filter((name) => before.draft[name] !== now.draft[name]).join(" and ");
    const text = old === answer.textContent ? "the answer was the same." : old;
    answer.after(element("p", "change", `Before ${edited ? `you edited the ${edited}` : "this"}: ${text}`));
  }
  if (!part.querySelector(".hits")) return;
  const cells = [...part.querySelectorAll(".hits td:nth-child(2)")];
  now.hits = cells.map((cell) => cell.textContent);
  if (!before?.hits) return;
  const added = now.hits.filter((id) => !before.hits.includes(id)).join(", ");
  const gone = before.hits.filter((id) => !now.hits.includes(id)).join(", ");
  const text = added || gone ? `New: ${added || "none"}. Gone: ${gone || "none"}.` : "These are the same patents as before.";
  part.querySelector(".hits").before(element("p", "change", text));
}

on($("#paste"), "submit", ({ target }) => read(target.elements.text.value, "pasted.md"));
on($("#draft"), "submit", examine);
on($("#file"), "change", async ({ target }) => {
  const [file] = target.files;
  if (file) await read(file, file.name).finally(() => (target.value = ""));
});
if ($("#drop")) {
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    $("#file").files = event.dataTransfer.files;
    $("#file").dispatchEvent(new Event("change"));
  });
}
on($("#find"), "submit", async ({ target }) => {
  const query = valuesOf(target);
  $("#results").innerHTML = (await post("/search", JSON.stringify(query))).html;
  $("#results").prepend(element("p", "", `You searched for: ${query.text}`));
});

$("table.portfolio tbody")?.addEventListener("click", ({ target }) => {
  if (!target.closest("a") && !getSelection().toString()) target.closest("tr").querySelector('a[href^="/"]')?.click();
});

// The page already holds its style, script and images, so a copy without the forms stands alone.
$("#save").addEventListener("click", () => {
  const copy = document.documentElement.cloneNode(true);
  for (const part of copy.querySelectorAll(".live")) part.remove();
  for (const link of copy.querySelectorAll('a[href^="/"]')) link.replaceWith(...link.childNodes);
  const href = URL.createObjectURL(new Blob(["<!doctype html>\n", copy.outerHTML], { type: "text/html" }));
  const name = document.title.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60);
  Object.assign(document.createElement("a"), { href, download: `${name}.html` }).click();
});
