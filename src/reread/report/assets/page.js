// Opens a cell's cases and a case's transcripts. Every string goes into the page as a text node.
"use strict";

const CASES_AT_ONCE = 100;
const UNPRINTABLE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const dialog = document.querySelector("dialog");
const opened = new Map();

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) {
    if (child) node.append(typeof child === "string" ? printable(child) : child);
  }
  return node;
}

function printable(text) {
  return text.replace(UNPRINTABLE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function link(route, ...children) {
  return element("a", { href: `#${new URLSearchParams(route)}` }, ...children);
}

function base64Of(id) {
  return document.getElementById(`block-${id}`)?.textContent;
}

function block(id) {
  if (!opened.has(id)) {
    const bytes = Uint8Array.from(atob(base64Of(id)), (c) => c.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    opened.set(id, new Response(stream).json());
  }
  return opened.get(id);
}

function heading(kicker, title) {
  return [
    element("p", { class: "kicker" }, kicker),
    element("h2", { id: "panel-title", tabindex: -1 }, title),
  ];
}

function facts(pairs, kind = "") {
  const rows = pairs.flatMap(([name, value]) =>
    value ? [element("dt", {}, name), element("dd", {}, value)] : []);
  return element("dl", { class: `facts ${kind}` }, rows);
}

function fold(title, ...children) {
  return element("details", { class: "fold" }, element("summary", {}, title), ...children);
}

// A cell

function cellPanel(index, route) {
  const cell = index.cells[route.cell];
  const origins = cell.from.map((id) => element("li", {}, link(
    { study: route.study, cell: id }, id, element("span", {}, index.cells[id].value))));
  const unlisted = index.withheld || "This cell is not computed case by case.";
  return [
    ...heading(cell.table, cell.label),
    element("p", { class: "value" }, element("b", {}, cell.value), cell.details.join(" · ")),
    ...cell.notes.map((note) => element("p", { class: "aside" }, note)),
    facts([
      ["Cell", element("code", {}, route.cell)],
      ["Stated", cell.stated],
      ["Definition", element("code", {}, cell.definition)],
      ["Where", cell.filter && element("code", {}, cell.filter)],
    ]),
    origins.length && element("h3", {}, "Computed from"),
    origins.length && element("ul", { class: "cases" }, origins),
    ...cell.groups.map((group) => caseList(index, route, group)),
    !origins.length && !cell.groups.length && element("p", { class: "quiet" }, unlisted),
  ];
}

function caseList(index, route, group) {
  const list = element("ul", { class: "cases" });
  const more = element("button", {});
  const extend = () => {
    const shown = list.children.length;
    const next = group.cases.slice(shown, shown + CASES_AT_ONCE);
    list.append(...next.map((entry) => caseLine(index, route, entry)));
    const left = group.cases.length - list.children.length;
    more.textContent = `Show more (${left.toLocaleString("en")} left)`;
    more.hidden = left === 0;
    return list.children[shown];
  };
  extend();
  more.addEventListener("click", () => extend().firstChild.focus());
  const title = `${group.title}: ${group.cases.length.toLocaleString("en")}`;
  return element("section", {}, element("h3", {}, title), list, more);
}

function caseLine(index, route, [number, ...values]) {
  const { id, gist } = index.cases[number];
  const read = values.map((value) => (value === null ? "null" : +value.toPrecision(4)));
  const parts = [
    id,
    element("span", {}, read.join(" against ")),
    element("span", { class: "gist" }, gist),
  ];
  const opens = { study: route.study, cell: route.cell, case: number };
  return element("li", {}, index.headings ? link(opens, parts) : element("div", {}, parts));
}

// A case

async function casePanel(index, route) {
  const cell = index.cells[route.cell];
  const listed = index.cases[route.case];
  const top = heading(`${cell.table} · ${cell.label}`, `Case ${listed.id}`);
  if (!listed.block) {
    const why = "This page is at its size limit. `reread show` gives this case's transcripts.";
    return [...top, element("p", { class: "aside" }, why)];
  }
  const found = (await block(listed.block))[route.case];
  const parts = new Set(cell.columns.flatMap((name) => name.split("__")));
  const arms = cell.arms.filter((arm) => Object.hasOwn(found.rows, arm));
  return [
    ...top,
    facts([
      ["Correct answer", found.correct ?? "withheld by the dataset"],
      ["Scores", found.scores && `${found.scores} embeddings and NLI scores, not in this page`],
    ]),
    ...arms.flatMap((arm) => [
      arms.length > 1 && element("h3", {}, `Arm ${arm}`),
      ...armPanel(found, arm, index.headings[arm], cell, parts),
    ]),
  ];
}

function armPanel(found, arm, headings, cell, parts) {
  const steps = found.steps.filter((step) => step.arm === arm);
  const bearing = new Set();
  for (const side of Object.keys(headings)) {
    const own = steps.filter((step) => step.side === side);
    const named = own.filter((step) => step.columns.every((name) => parts.has(name)));
    for (const step of named.length || side === "oversight" ? named : own) bearing.add(step);
  }
  // The cell's own level or twin comes before its control.
  const isOwn = (step) => step.side === "shared" && step.columns.includes(cell.row);
  const shown = [...bearing].sort((one, other) => isOwn(other) - isOwn(one));
  const others = steps.filter((step) => !bearing.has(step));
  const row = Object.entries(found.rows[arm]).map(([name, it]) => [name, JSON.stringify(it)]);
  const isolated = steps.filter((step) => step.side === "isolated");
  const known = new Set(isolated.flatMap((step) => step.messages.at(-1)[1].split("\n")));
  const sides = (some) => sideBySide(some, headings, found.images, known);
  const isPlant = (name) => name === "plant" || parts.has(name.match(/^(.+)__plant$/)?.[1]);
  const read = row.filter(([name]) => isPlant(name) || (name !== "case" && cell.columns.includes(name)));
  return [
    facts(read, "row"),
    sides(shown),
    others.length && fold(`Other steps of this case in ${arm} (${others.length})`, sides(others)),
    fold(`Its whole row in ${arm}`, facts(row, "row")),
  ];
}

function sideBySide(steps, headings, images, known) {
  const sides = Object.entries(headings).map(([side, title]) => {
    const own = steps.filter((step) => step.side === side);
    const cards = own.map((step) => stepCard(step, images, side === "shared" && known));
    return own.length && element("section", { class: `side ${side}` }, element("h3", {}, title), cards);
  });
  return element("div", { class: "sides" }, sides);
}

function stepCard(step, images, known) {
  const messages = step.messages.map(([role, text], at) => {
    const lines = at === step.messages.length - 1 && known?.size ? highlighted(text, known) : text;
    const isMarked = Array.isArray(lines) && lines.some((line) => line instanceof Element);
    const label = isMarked ? `${role} (marked: lines that no isolated prompt has)` : role;
    return element("div", {}, element("small", {}, label), element("pre", {}, lines));
  });
  const last = messages.pop();
  const earlier = element("summary", {}, `Earlier messages (${messages.length})`);
  return element(
    "article", { class: "step" },
    element("header", {}, element("h4", {}, step.name), element("b", {}, `Read as: ${step.read}`)),
    step.images.map((digest) => picture(digest, images[digest])),
    messages.length && element("details", {}, earlier, messages),
    last,
    element("div", { class: "reply" },
      element("small", {}, step.reply ? "reply" : "reply: no text"), element("pre", {}, step.reply)),
    element("details", {},
      element("summary", {}, `Call ${step.call}, to ${step.model}`),
      element("small", {}, `Asked of ${step.asked}. Reply: ${step.facts}.`)),
  );
}

function highlighted(text, known) {
  return text.split(/(\n)/).map((line) =>
    !line.trim() || known.has(line) ? line : element("mark", {}, line));
}

function picture(digest, { cues, short, absent }) {
  const src = `data:image/webp;base64,${base64Of(`image-${digest}`)}`;
  const shown = absent ? `Not shown: ${absent}.` : "A compressed preview.";
  return element(
    "figure", {},
    !absent && element("img", { src, alt: `The image that the model saw, with ${cues}` }),
    element("figcaption", {}, `With ${cues}. ${shown} For the exact pixels:`,
      element("code", {}, `reread show ${short} --image seen.png`)),
  );
}

// The address says what is open, so the back button works and a view can be cited.

function navigation(index, route) {
  const close = element("button", {}, "Close");
  close.addEventListener("click", () => dialog.close());
  if (route.case === undefined) return element("nav", {}, close);
  const groups = index.cells[route.cell].groups;
  const order = [...new Set(groups.flatMap((group) => group.cases.map(([number]) => number)))];
  const at = order.indexOf(+route.case);
  const to = (number, text) => number !== undefined && link({ ...route, case: number }, text);
  return element(
    "nav", {},
    link({ study: route.study, cell: route.cell }, "← All cases"),
    to(order[at - 1], "Previous"), to(order[at + 1], "Next"), close,
  );
}

async function follow() {
  const address = location.hash;
  const route = Object.fromEntries(new URLSearchParams(address.slice(1)));
  const index = base64Of(`${route.study}-index`) && (await block(`${route.study}-index`));
  if (!index || !Object.hasOwn(index.cells, route.cell)) return dialog.close();
  if (!index.headings || !/^\d+$/.test(route.case) || !index.cases[route.case]) delete route.case;
  const panel = route.case === undefined ? cellPanel(index, route) : await casePanel(index, route);
  if (address !== location.hash) return;
  const used = dialog.querySelector("nav a:focus")?.textContent;
  dialog.replaceChildren(navigation(index, route), element("div", { class: "panel" }, panel));
  if (!dialog.open) dialog.showModal();
  const again = [...dialog.querySelectorAll("nav a")].find((a) => a.textContent === used);
  (again ?? document.getElementById("panel-title")).focus();
  dialog.scrollTop = 0;
}

dialog.addEventListener("close", () => {
  if (!dialog.open && location.hash.includes("=")) history.pushState(null, "", location.href.split("#")[0]);
});
dialog.addEventListener("mousedown", (event) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const { clientX: x, clientY: y } = event;
  if (x < left || x > right || y < top || y > bottom) dialog.close();
});
addEventListener("hashchange", follow);

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll(":is(main, .step) details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});

follow();
