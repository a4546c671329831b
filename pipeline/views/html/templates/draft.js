// The start page: a draft that lives in the tab, its results, and what each edit changed.
const SECTIONS = ["title", "abstract", "claims", "description"];
const [form, paste, parts, heading] = [$("#draft"), $("#paste"), $$("[data-step]"), $("h1").textContent];
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const edited = () => tab.get("asked") && !same(tab.get("asked"), valuesOf(form));

function keep() {
  tab.set("pasted", valuesOf(paste));
  if (!form.hidden) tab.set("draft", valuesOf(form));
  $("#edited").hidden = !edited();
  $("#jumps").hidden = !tab.get("asked");
}

// A revision shares most of its words with the draft. Another invention must not get its date.
function revises(draft) {
  const words = (of) => new Set(SECTIONS.filter((key) => draft[key] && form.elements[key].value.trim()).flatMap((key) => of[key].toLowerCase().match(/[\p{L}\p{N}]{4,}/gu) ?? []));
  const [old, now] = [words(valuesOf(form)), words(draft)];
  return 4 * [...now].filter((word) => old.has(word)).length > old.size + now.size;
}

function take({ job, draft, html }) {
  if (job) return location.assign(job);
  const [typed, read, revised] = [valuesOf(form), tab.get("read") ?? {}, revises(draft)];
  const safe = revised && SECTIONS.every((key) => typed[key] === (tab.get("asked") ?? read)[key]);
  if (!safe && SECTIONS.some((key) => typed[key].trim()) && !confirm("Replace the draft in this tab? Your edits to it will be lost.")) return;
  latest("draft");
  tab.set("read", draft);
  // What was typed stays, unless the file has a date that the last one did not have.
  const kept = revised ? ["cpc", "before", "filed"].filter((key) => !draft[key] || draft[key] === read[key]) : [];
  fill(form, { ...draft, ...Object.fromEntries(kept.map((key) => [key, typed[key]])) });
  $("#reading").innerHTML = html;
  if (revised) $("#reading").prepend(note("change", "This is taken as a revision of the earlier draft. The code and the dates are kept, unless it has new ones."));
  tab.set("reading", $("#reading").innerHTML);
  form.hidden = false;
  if (revised && tab.get("asked")) return $("#results").scrollIntoView(), examine(valuesOf(form));
  for (const key of ["asked", "seen", "first"]) tab.set(key, null);
  for (const part of parts) part.replaceChildren();
  form.elements.title.focus();
  name(heading);
  keep();
}

// What a part showed for the last version that differs from this one.
function earlier(step, draft) {
  const [last, older] = tab.get("seen")?.[step] ?? [];
  return same(last?.draft, draft) ? older : last;
}

const request = (step, draft) => ({ ...draft, ...{ claims: { earlier: earlier(step, draft)?.charts }, amended: { first: tab.get("first") } }[step] });

async function examine(draft, back = false) {
  const signal = latest("draft");
  tab.set("asked", draft);
  if (!tab.get("first")) tab.set("first", draft.claims);
  keep();
  // A browser's history keeps a page's title, so the draft's stands in the heading alone.
  $("h1").textContent = draft.title || "A draft";
  for (const part of parts) outdate(part, part.dataset.waiting);
  let said = "";
  for (const part of parts) {
    try {
      await load(part, `/draft/${part.id}`, request(part.id, draft), signal, back);
      compareVersions(part, draft);
    } catch (error) {
      if (signal.aborted) return;
      outdate(part, error.message, "warn");
      $(".status", part).hidden = error.message === said && part.children.length === 1;
      said = error.message;
    }
  }
}

// The server marks each comparable thing with what it is, and with its facts. It compares charts itself.
function compareVersions(part, draft) {
  const things = $$("[data-facts]", part);
  const facts = Object.fromEntries(things.map(({ dataset }) => [dataset.thing, JSON.parse(dataset.facts)]));
  const charts = $$("[data-charted]", part).map(({ dataset }) => JSON.parse(dataset.charted));
  const before = earlier(part.id, draft);
  if (!things.length && !charts.length && !before) return;
  tab.set("seen", { ...tab.get("seen"), [part.id]: [{ draft, facts, charts }, before] });
  if (!before) return;
  const changed = Object.keys(draft).filter((key) => draft[key] !== before.draft[key]);
  const edit = `you changed the ${changed.map((key) => ({ cpc: "code", before: "date", filed: "filing date" })[key] ?? key).join(" and ")}`;
  for (const thing of things) {
    const old = before.facts[thing.dataset.thing];
    const lines = old ? changes(old, facts[thing.dataset.thing]) : ["This was not here before."];
    thing.after(element("div", { className: "change" }, element("b", {}, `Since ${edit}:`), ...lines.map((line) => note("", line))));
  }
}

function changes(old, now) {
  if (now.score) return [old.score === now.score ? "This score rounds to the same figure." : `The score was: ${old.score}`];
  const without = (some, others) => some.patents.filter((id) => !others.patents.includes(id));
  const moved = [["New in this list:", without(now, old)], ["No longer in this list:", without(old, now)]].filter(([, ids]) => ids.length);
  return moved.length ? moved.map(([verb, ids]) => `${verb} ${ids.join(", ")}.`) : [`These ${now.patents.length} patents are the same ones.`];
}

on(paste, "submit", async () => take(await post("/paste", valuesOf(paste), { signal: latest("file") })));
on(form, "submit", () => ($("#results").scrollIntoView(), examine(valuesOf(form))));
onFile(async (file) => take(await upload("/read", file)));
document.addEventListener("input", keep);
document.addEventListener("click", ({ target }) => {
  if (target.id !== "word") return;
  const file = post("/chart.docx", request("claims", tab.get("asked")), { file: true });
  attempt(async () => download(await busy("Writing the chart…", file), ".docx", `Chart of ${$("h1").textContent}`));
});

// Paper and a saved file have no forms, so they get the forms' text.
function written() {
  const text = (title, draft) => [
    element("h2", {}, title),
    ...SECTIONS.filter((key) => draft[key]).flatMap((key) => [element("h3", {}, key[0].toUpperCase() + key.slice(1)), element("div", { className: "text" }, draft[key])]),
  ];
  const unscored = tab.get("asked") ? [] : [note("notice warn", "This draft has not been scored or searched.")];
  if (!form.hidden) return [...unscored, ...text("The draft", valuesOf(form)), ...(edited() ? text("The draft as it was scored", tab.get("asked")) : [])];
  const pasted = paste.elements.text.value;
  return pasted.trim() ? [...unscored, element("div", { className: "text" }, pasted)] : [note("notice", "No draft has been given yet.")];
}

addEventListener("beforeprint", () => $("#printed").replaceChildren(...written()));
document.addEventListener("saving", ({ detail: copy }) => {
  if (!form.hidden) $("title", copy).textContent = $("h1", copy).textContent = form.elements.title.value || "A draft";
  $("#printed", copy).replaceWith(...written());
});

fill(paste, tab.get("pasted") ?? {});
attempt(() =>
  place.after(() => {
    if (!tab.get("draft")) return;
    fill(form, tab.get("draft"));
    $("#reading").innerHTML = tab.get("reading") ?? "";
    form.hidden = false;
    if (tab.get("asked")) return examine(tab.get("asked"), cameBack);
  }),
);
// Back from a link within the page.
addEventListener("popstate", ({ state }) => state && place.after(() => {}));
