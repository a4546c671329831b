// The start page: a draft that lives in the tab, its results, and what each edit changed.
const SECTIONS = ["title", "abstract", "claims", "description"];
const [form, paste, parts, heading] = [$("#draft"), $("#paste"), $$("[data-step]"), $("h1").textContent];
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const edited = () => tab.get("asked") && !same(tab.get("asked"), valuesOf(form));

function keep() {
  tab.set("pasted", valuesOf(paste));
  if (!form.hidden) tab.set("draft", valuesOf(form));
  $("#edited").hidden = !edited();
}

function take({ job, draft, html }) {
  if (job) return location.assign(job);
  if (SECTIONS.some((section) => form.elements[section].value.trim()) && !confirm("Replace the draft in this tab? Your edits to it will be lost.")) return;
  latest("draft");
  for (const key of ["asked", "seen"]) tab.set(key, null);
  for (const part of parts) part.replaceChildren();
  fill(form, draft);
  tab.set("reading", ($("#reading").innerHTML = html));
  form.hidden = false;
  form.elements.title.focus();
  name(heading);
  keep();
}

async function examine(draft) {
  const signal = latest("draft");
  tab.set("asked", draft);
  keep();
  // A browser's history keeps a page's title, so the draft's stands in the heading alone.
  $("h1").textContent = draft.title || "A draft";
  for (const part of parts) outdate(part, part.dataset.waiting);
  let said = "";
  for (const part of parts) {
    try {
      await load(part, `/draft/${part.dataset.step}`, draft, signal);
      compareVersions(part, draft);
    } catch (error) {
      if (signal.aborted) return;
      outdate(part, error.message, "warn");
      $(".status", part).hidden = error.message === said && part.children.length === 1;
      said = error.message;
    }
  }
}

// The server marks each comparable thing with what it is, and with its facts.
function compareVersions(part, draft) {
  const things = $$("[data-facts]", part);
  const now = { draft, facts: Object.fromEntries(things.map(({ dataset }) => [dataset.thing, JSON.parse(dataset.facts)])) };
  const seen = tab.get("seen") ?? {};
  const [last, older] = seen[part.dataset.step] ?? [];
  const before = same(last?.draft, draft) ? older : last;
  if (!things.length && !last) return;
  tab.set("seen", { ...seen, [part.dataset.step]: [now, before] });
  if (!before) return;
  const changed = Object.keys(draft).filter((key) => draft[key] !== before.draft[key]);
  const edit = `you changed the ${changed.map((key) => ({ cpc: "code", before: "date", filed: "filing date" })[key] ?? key).join(" and ")}`;
  for (const thing of things) {
    const [old, facts] = [before.facts[thing.dataset.thing], now.facts[thing.dataset.thing]];
    const lines = old ? changes(old, facts) : ["This was not here before."];
    thing.after(element("div", { className: "change" }, element("b", {}, `Since ${edit}:`), ...lines.map((line) => note("", line))));
  }
  const gone = Object.keys(before.facts).filter((thing) => thing.startsWith("Claim") && !now.facts[thing]);
  if (gone.length) part.append(note("change", `No longer charted: ${gone.join(", ")}.`));
}

function changes(old, now) {
  if (now.score) return [old.score === now.score ? "This score rounds to the same figure." : `The score was: ${old.score}`];
  const without = (some, others) => some.filter((item) => !others.includes(item));
  const moved = (was, is, came, went) =>
    [[came, without(is, was)], [went, without(was, is)]].filter(([, ids]) => ids.length).map(([verb, ids]) => `${verb} ${ids.join(", ")}.`);
  const lines = moved(old.patents, now.patents, "New:", "Gone:");
  if (!lines.length) lines.push(`These ${now.patents.length} patents are the same ones.`);
  const [was, is] = [new Map(old.elements), new Map(now.elements)];
  (now.elements ?? []).forEach(([text, ids], at) => {
    const fresh = `is new. It matches well in ${ids.join(", ") || "none of these patents"}.`;
    const said = was.has(text) ? moved(was.get(text), ids, "gained a match in", "lost its match in") : [fresh];
    lines.push(...said.map((line) => `Element [${at + 1}] ${line}`));
  });
  for (const [text, ids] of was) if (!is.has(text)) lines.push(`“${text}” is gone. It matched well in ${ids.join(", ") || "no charted patent"}.`);
  return lines;
}

on(paste, "submit", async () => take(await post("/paste", valuesOf(paste), { signal: latest("file") })));
on(form, "submit", () => ($("#results").scrollIntoView(), examine(valuesOf(form))));
onFile(async (file) => take(await upload("/read", file)));
document.addEventListener("input", keep);

document.addEventListener("saving", ({ detail: copy }) => {
  const text = (title, draft) => [
    element("h2", {}, title),
    ...SECTIONS.filter((key) => draft[key]).flatMap((key) => [element("h3", {}, key[0].toUpperCase() + key.slice(1)), element("div", { className: "text" }, draft[key])]),
  ];
  if (form.hidden) return;
  $("title", copy).textContent = $("h1", copy).textContent = form.elements.title.value || "A draft";
  if (!tab.get("asked")) $("h1", copy).after(note("notice warn", "This draft has not been scored or searched."));
  $("main", copy).append(...text("The draft", valuesOf(form)), ...(edited() ? text("The draft as it was scored", tab.get("asked")) : []));
});

fill(paste, tab.get("pasted") ?? {});
if (tab.get("draft")) {
  fill(form, tab.get("draft"));
  $("#reading").innerHTML = tab.get("reading") ?? "";
  form.hidden = false;
  if (tab.get("asked")) attempt(() => examine(tab.get("asked")));
}
