// @ts-check
// The filter, the folds, the copy buttons and the time cursor. Text is only ever read from the page or set as text.
"use strict";

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) =>
  Array.from(within.querySelectorAll(selector), (found) => /** @type {HTMLElement} */ (found));

const root = document.documentElement;
root.classList.add("scripted");

/** A browser would break a name at any hyphen. A word longer than this may not fit a phone's line, and is left to it. */
const LONGEST_NAME = 28;

/** Keeps each name on one line. @param {HTMLElement} element */
function keepNamesWhole(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  const isName = (/** @type {string} */ word) => word.includes("-") && word.length <= LONGEST_NAME;
  const whole = (/** @type {string} */ word) => Object.assign(document.createElement("span"), { className: "whole", textContent: word });
  for (const text of texts) {
    const words = text.data.split(/(\s+)/);
    if (!words.some(isName) || text.parentElement?.closest("pre, .whole")) continue;
    // One element takes the text's place, since its parent may lay its children out in columns.
    const line = document.createElement("span");
    line.append(...words.map((word) => (isName(word) ? whole(word) : word)));
    line.normalize();
    text.replaceWith(line);
  }
}

/** Shows the clauses behind a cell, or hides them again. @param {HTMLButtonElement} cell */
function toggleCell(cell) {
  const row = /** @type {HTMLElement} */ (cell.closest("tbody"));
  const wanted = cell.ariaExpanded === "true" ? null : cell.value;
  all(".why", row).forEach((panel, at) => panel.classList.toggle("shown", String(at) === wanted));
  all(".why.shown", row).forEach(keepNamesWhole);
  all("button.cell", row).forEach((other) => (other.ariaExpanded = String(other.getAttribute("value") === wanted)));
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target instanceof HTMLButtonElement && target.matches(".cell")) toggleCell(target);
  if (target.matches(".unfold button")) target.closest("table")?.classList.add("unfolded");
  if (target instanceof HTMLAnchorElement && target.matches(".events a")) {
    const line = document.getElementById(target.hash.slice(1));
    if (line?.hidden) filter("");
    line?.closest(".middle")?.closest("table")?.classList.add("unfolded");
  }
});

const input = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
const matches = /** @type {HTMLElement} */ (document.getElementById("matches"));
/** In each part of the page, this many matches are opened. The rest are left for the reader. */
const MOST_OPENED = 100;
/** With no more matches than this in a part, each is opened even if it shows its match when closed. */
const FEW = 3;
/** @type {{item: HTMLElement, text: string, ofWorkload: string}[] | undefined} */
let index;
/** The workload of each pod, by its name with and without the namespace. @type {Map<string, string[]> | undefined} */
let owners;
/** The folds that the filter opened, to close when it changes. @type {HTMLDetailsElement[]} */
let opened = [];

/** The words of an element, kept apart where they are in different elements. @param {HTMLElement} element */
function wordsOf(element) {
  const words = [element.dataset.names ?? ""];
  // A matrix row's panels name every group, so with them any group's name would match every row.
  const source = element.querySelector(".matrix th") ?? element;
  const walker = document.createTreeWalker(source, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) words.push(walker.currentNode.nodeValue ?? "");
  return words.join(" ").toLowerCase();
}

/** @param {HTMLElement} item */
function indexed(item) {
  const text = wordsOf(item);
  // What is said of a workload holds for each of its pods, but one pod's node or eviction is not another's.
  const named = item.matches(".timeline tr") ? (item.dataset.names ?? "").toLowerCase() : "";
  return { item, text, ofWorkload: item.matches(".card, .matrix tbody") ? text : named };
}

function readOwners() {
  /** @type {Map<string, string[]>} */
  const found = new Map();
  for (const { dataset } of all("#pods i")) {
    const workload = (dataset.workload ?? "").toLowerCase();
    for (const pod of (dataset.pods ?? "").toLowerCase().split(" ")) {
      for (const name of [pod, `${workload.split("/")[0]}/${pod}`]) found.set(name, [...(found.get(name) ?? []), workload]);
    }
  }
  return found;
}

/** Whether a text has a name in full: web-1 is in default/web-1, but not in web-10. @param {string} name */
function wholeName(name) {
  const escaped = name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = new RegExp(`(?<![\\w-]|\\w\\.)${escaped}(?![\\w-]|\\.\\w)`);
  return (/** @type {string} */ text) => text.includes(name) && pattern.test(text);
}

/** A word stands for a whole name. Only where the page has no such name is it taken for part of one. @param {string} word */
function term(word) {
  const whole = wholeName(word);
  const workloads = (owners?.get(word) ?? []).map(wholeName);
  const isWhole = workloads.length > 0 || Boolean(index?.some(({ text }) => whole(text)));
  return { isWhole, workloads, isIn: isWhole ? whole : (/** @type {string} */ text) => text.includes(word) };
}

/** Opens the folds around an item and those in it that hide a match, and marks the lines that match.
 * @param {HTMLElement} item @param {(text: string) => boolean} isHit @param {boolean} isOneOfFew */
function reveal(item, isHit, isOneOfFew) {
  const hits = all("p, .stay, tbody > tr", item).filter((line) => line.closest("details") && isHit(wordsOf(line)));
  const inner = hits.filter((line) => item.contains(line.closest("details")));
  inner.forEach((line) => line.classList.add("hit"));
  for (const start of [isOneOfFew ? item : item.parentElement, ...inner]) {
    for (let fold = start?.closest("details"); fold; fold = fold.parentElement?.closest("details")) {
      if (!fold.open) opened.push(fold);
      fold.open = true;
    }
  }
}

/** Keeps the items that have every word of the query. @param {string} query */
function filter(query) {
  if (input.value !== query) input.value = query;
  index ??= all("[data-item]").map(indexed);
  owners ??= readOwners();
  const terms = query.toLowerCase().split(/\s+/).filter(Boolean).map(term);
  opened.forEach((fold) => (fold.open = false));
  opened = [];
  all(".hit").forEach((line) => line.classList.remove("hit"));
  for (const { item, text, ofWorkload } of index) {
    item.hidden = !terms.every(({ isIn, workloads }) => isIn(text) || workloads.some((isOwner) => isOwner(ofWorkload)));
  }
  const isHit = (/** @type {string} */ text) => terms.some(({ isIn }) => isIn(text));
  for (const part of all("#cards, section")) {
    const found = all("[data-item]:not([hidden])", part);
    for (const fold of all("[data-group]", part)) fold.hidden = !fold.querySelector("[data-item]:not([hidden])");
    // The charts stay, since Pending pods are the backdrop to everything else.
    part.hidden = terms.length > 0 && found.length === 0 && part.id !== "sizes";
    if (terms.length > 0) found.slice(0, MOST_OPENED).forEach((item) => reveal(item, isHit, found.length <= FEW));
  }
  root.classList.toggle("filtering", terms.length > 0);
  const count = index.filter(({ item }) => !item.hidden).length;
  const partial = count > 0 && terms.some(({ isWhole }) => !isWhole) ? "partial " : "";
  matches.textContent = terms.length === 0 ? "" : `${count} ${partial}${count === 1 ? "match" : "matches"}`;
}

const remember = () => history.replaceState({ query: input.value }, "");

/** Back and Forward bring back the query that was in force there. A new place in the page takes on the present one. */
function recall() {
  const query = history.state?.query ?? input.value;
  if (query !== input.value || Boolean(query.trim()) !== root.classList.contains("filtering")) filter(query);
  if (query) remember();
}

let typing = 0;
input.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    filter(input.value);
    remember();
  }, 120);
});
addEventListener("popstate", recall);
addEventListener("pageshow", recall);
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === input) return;
  event.preventDefault();
  input.focus();
});

/** The folds that were opened for a printout. @type {HTMLDetailsElement[]} */
let printed = [];
addEventListener("beforeprint", () => {
  printed = /** @type {HTMLDetailsElement[]} */ (all(":is(#cards, footer) details:not([open])"));
  printed.forEach((fold) => (fold.open = true));
});
addEventListener("afterprint", () => printed.forEach((fold) => (fold.open = false)));

/** Copies a fix's lines, or its words if it has none. Of a diff, it copies the lines to add. @param {HTMLElement} fix */
function addCopyButton(fix) {
  const code = fix.nextElementSibling?.matches("pre") ? fix.nextElementSibling : null;
  const source = code ?? fix.querySelector(".words") ?? fix;
  const lines = (source.textContent ?? "").replace(/^\s*fix: /, "").split("\n");
  const isDiff = source.matches(".diff");
  const text = (isDiff ? lines.filter((line) => line.startsWith("+")).map((line) => line.slice(2)) : lines).join("\n");
  if (!text) return;
  // The style sheet shows the label, so that it is no word for the filter or a selection to find.
  const label = isDiff ? "Copy new lines" : "Copy";
  const button = Object.assign(document.createElement("button"), { type: "button", className: "copy", ariaLabel: label });
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.ariaLabel = "Copied";
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(source);
      button.ariaLabel = "Selected";
    }
    setTimeout(() => (button.ariaLabel = label), 2000);
  });
  fix.append(button);
}

all(".card .fix").forEach(addCopyButton);
all("header, #cards, .why.shown").forEach(keepNamesWhole);
// These can be long, and on a wide screen few of their lines break.
if (matchMedia("(max-width: 56rem)").matches) all(".timeline, #gaps").forEach(keepNamesWhole);

/** @type {(t: number, isWall: boolean) => string} */
function clock(t, isWall) {
  if (isWall) return new Date(t * 1000).toISOString().slice(11, 19);
  const two = (/** @type {number} */ n) => String(Math.floor(n) % 60).padStart(2, "0");
  return t < 3600 ? `${Math.floor(t / 60)}:${two(t)}` : `${Math.floor(t / 3600)}:${two(t / 60)}:${two(t)}`;
}

/** A line under the pointer with its time, and each chart's value then. @param {HTMLElement} plot */
function addCursor(plot) {
  const cursor = plot.appendChild(Object.assign(document.createElement("div"), { className: "cursor", hidden: true }));
  const time = cursor.appendChild(document.createElement("span"));
  const charts = all("[data-steps]", plot).map((track) => ({
    name: /** @type {HTMLElement} */ (track.previousElementSibling),
    steps: (track.dataset.steps ?? "").split(" ").map((step) => step.split(":").map(Number)),
  }));
  /** @param {number} x */
  const move = (x) => {
    const box = all(".ruler .track", plot)[0].getBoundingClientRect();
    const t = Math.round(Number(plot.dataset.from) + ((x - box.left) / box.width) * Number(plot.dataset.span));
    cursor.hidden = x < box.left;
    for (const { name, steps } of charts) {
      const step = cursor.hidden ? undefined : steps.findLast(([from]) => from <= t);
      if (step) name.dataset.now = String(step[1]);
      else delete name.dataset.now;
    }
    if (cursor.hidden) return;
    cursor.style.left = `${x - plot.getBoundingClientRect().left}px`;
    time.textContent = clock(t, "wall" in plot.dataset);
  };
  plot.addEventListener("pointermove", (event) => move(event.clientX));
  plot.addEventListener("pointerleave", () => move(-Infinity));
}

all(".plot").forEach(addCursor);
