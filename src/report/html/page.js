// @ts-check
// The filter, the folds and the time cursor. Text is only ever read from the page or set as text.
"use strict";

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) =>
  Array.from(within.querySelectorAll(selector), (found) => /** @type {HTMLElement} */ (found));

const root = document.documentElement;
root.classList.add("scripted");

/** Shows the clauses behind a cell, or hides them again. @param {HTMLButtonElement} cell */
function toggleCell(cell) {
  const row = /** @type {HTMLElement} */ (cell.closest("tbody"));
  const wanted = cell.ariaExpanded === "true" ? null : cell.value;
  all(".why", row).forEach((panel, at) => panel.classList.toggle("shown", String(at) === wanted));
  all("button.cell", row).forEach((other) => (other.ariaExpanded = String(other.getAttribute("value") === wanted)));
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target instanceof HTMLButtonElement && target.matches(".cell")) toggleCell(target);
  if (target.matches(".unfold button")) target.closest("table")?.classList.add("unfolded");
  if (target instanceof HTMLAnchorElement && target.matches(".events a")) {
    const line = document.getElementById(target.hash.slice(1));
    if (line?.hidden) filter((input.value = ""));
    line?.closest(".middle")?.closest("table")?.classList.add("unfolded");
  }
});

const input = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
const matches = /** @type {HTMLElement} */ (document.getElementById("matches"));
/** With more matches than this in one part of the page, its folds are left for the reader to open. */
const MOST_OPENED = 100;
/** @type {{item: HTMLElement, text: string}[] | undefined} */
let index;
/** The folds that the filter opened, to close when it changes. @type {HTMLDetailsElement[]} */
let opened = [];

/** The words of an item, kept apart where they are in different elements. @param {HTMLElement} item */
function wordsOf(item) {
  const words = [item.dataset.names ?? ""];
  // A matrix row's panels name every group, so with them any group's name would match every row.
  const source = item.querySelector(".matrix th") ?? item;
  const walker = document.createTreeWalker(source, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) words.push(walker.currentNode.nodeValue ?? "");
  return words.join(" ").toLowerCase();
}

/** Keeps the items that have every word of the query. @param {string} query */
function filter(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  index ??= all("[data-item]").map((item) => ({ item, text: wordsOf(item) }));
  opened.forEach((fold) => (fold.open = false));
  opened = [];
  index.forEach(({ item, text }) => (item.hidden = !words.every((word) => text.includes(word))));
  for (const part of all("#cards, section")) {
    const found = all("[data-item]:not([hidden])", part);
    for (const fold of all("[data-group]", part)) fold.hidden = !fold.querySelector("[data-item]:not([hidden])");
    // The charts stay, since Pending pods are the backdrop to everything else.
    part.hidden = words.length > 0 && found.length === 0 && part.id !== "sizes";
    if (words.length === 0 || found.length > MOST_OPENED) continue;
    const folds = [...all("[data-group]:not([hidden])", part), ...(found.length <= 3 ? found : [])];
    opened.push(.../** @type {HTMLDetailsElement[]} */ (folds.filter((fold) => fold.matches("details:not([open])"))));
  }
  opened.forEach((fold) => (fold.open = true));
  root.classList.toggle("filtering", words.length > 0);
  const count = index.filter(({ item }) => !item.hidden).length;
  matches.textContent = words.length === 0 ? "" : `${count} ${count === 1 ? "match" : "matches"}`;
}

let typing = 0;
input.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => filter(input.value), 120);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === input) return;
  event.preventDefault();
  input.focus();
});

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
