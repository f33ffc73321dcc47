// The interactive tree: what is loaded, what is unfolded, and what the mouse and the keys do.

import { Camera } from "./tree-camera.js";
import { Drawing, element } from "./tree-drawing.js";
import { boxOf, spread } from "./tree-layout.js";

const OPENING_SCALE = 0.8;
const LEAST_READABLE_SCALE = 0.62;
const LEVEL_HEIGHT = 135;
const MOST_AT_ONCE = 12;
const ZOOM_STEP = 1.3;

const panel = document.getElementById("tree");
const [view, world, details, choice, legend, failure] = [
  ".tree-view", ".tree-world", ".tree-details", ".tree-choice select", ".tree-legend", ".note.error",
].map((selector) => panel.querySelector(selector));
const camera = new Camera(view, world);
const drawing = new Drawing(panel);

let tree = 0;
let nodes = new Map();
let current; // The one card that Tab stops at.
let selected;
let litByTree = {};
let queue = Promise.resolve();

/** One change at a time, so that a slow answer cannot land on another tree. */
function inTurn(work) {
  queue = queue.then(work).then(
    () => (failure.hidden = true),
    (error) => {
      console.error(error);
      Object.assign(failure, { hidden: false, textContent: panel.dataset.failed });
    },
  );
}

async function load(ids) {
  const query = new URLSearchParams([["tree", tree], ...ids.map((id) => ["around", id])]);
  const response = await fetch(`${panel.dataset.nodes}?${query}`);
  if (!response.ok) throw new Error(`The nodes were refused with ${response.status}.`);
  const answer = await response.json();
  for (const card of answer.cards.filter(({ id }) => !nodes.has(id))) {
    const above = nodes.get(card.parent);
    const node = { ...card, above, depth: above ? above.depth + 1 : 0, children: [], isLeaf: card.end === card.id + 1, isOpen: false };
    above?.children.push(node);
    nodes.set(node.id, node);
  }
  return answer;
}

const litLeaves = () => Object.entries(litByTree[tree] ?? {}).map(([leaf, share]) => [Number(leaf), share]);
const heaviestFolded = (among) => among.filter((node) => !node.isLeaf && !node.isOpen).sort((a, b) => b.share - a.share);

/** `anchor` stays where it is on the screen. */
function draw(anchor) {
  const before = anchor?.card && new DOMMatrix(anchor.card.style.transform).e;
  drawing.draw(nodes.get(0), litLeaves());
  if (anchor?.card) camera.pan((before - new DOMMatrix(anchor.card.style.transform).e) * camera.scale, 0);
  while (current && !current.card) current = current.above;
  makeCurrent(current ?? nodes.get(0));
  if (selected && !selected.card) select(null);
}

function makeCurrent(node) {
  if (current?.card) current.card.tabIndex = -1;
  current = node;
  node.card.tabIndex = 0;
}

async function show(index) {
  select(null);
  [tree, nodes, current] = [index, new Map(), null];
  const answer = await load([0]);
  legend.replaceChildren();
  for (const [colour, name] of answer.legend) element(legend, "li", "", name).style.setProperty("--fill", colour);
  while (choice.length < answer.trees) choice.add(new Option(choice.length));
  choice.parentElement.hidden = answer.trees === 1;
  unfoldWhatFits(nodes.get(0));
  await frame();
  requestAnimationFrame(() => requestAnimationFrame(() => panel.classList.add("drawn")));
}

function unfoldWhatFits(root) {
  const deepest = view.clientHeight / OPENING_SCALE / LEVEL_HEIGHT - 1;
  const widest = Math.max(view.clientWidth, 600) / OPENING_SCALE - 48;
  root.isOpen = !root.isLeaf;
  for (const node of heaviestFolded([...nodes.values()])) {
    if (!node.above.isOpen || !node.children.length || node.depth + 1 > deepest) continue;
    node.isOpen = true;
    const { left, right } = boxOf(spread(root));
    node.isOpen = right - left <= widest;
  }
}

/** Unfolds the case's path, if there is one, folds what the last case unfolded, and brings it into view. */
async function frame() {
  const ends = litLeaves().sort((a, b) => b[1] - a[1]).slice(0, MOST_AT_ONCE).map(([leaf]) => leaf);
  if (ends.some((id) => !nodes.has(id))) await load(ends);
  for (const node of nodes.values()) if (node.wasOpenedByCase) node.isOpen = node.wasOpenedByCase = false;
  for (const id of ends) {
    for (let node = nodes.get(id).above; node; node = node.above) if (!node.isOpen) node.isOpen = node.wasOpenedByCase = true;
  }
  draw();
  const lit = drawing.shown.filter((node) => node.lit);
  camera.fit(boxOf(drawing.shown), LEAST_READABLE_SCALE);
  camera.reveal(boxOf(lit.length ? lit : [nodes.get(0)]));
  if (ends.length) camera.reveal(boxOf([nodes.get(ends[0])]));
}

/** For each tree, the leaves that a case reaches, with their shares of it. */
export function light(leavesByTree) {
  if (JSON.stringify(leavesByTree) === JSON.stringify(litByTree)) return;
  litByTree = leavesByTree;
  inTurn(() => (litLeaves().length ? frame() : draw()));
}

async function unfold(folded) {
  const unloaded = folded.filter((node) => !node.children.length);
  if (unloaded.length) await load(unloaded.map((node) => node.id));
  for (const node of folded) Object.assign(node, { isOpen: true, wasOpenedByCase: false });
}

async function toggle(node) {
  if (node.isLeaf || !node.card) return;
  if (node.isOpen) node.isOpen = false;
  else await unfold([node]);
  draw(node);
  if (node.isOpen) camera.reveal(boxOf(node.children));
  camera.reveal(boxOf([node]));
}

function select(node) {
  selected?.card?.removeAttribute("aria-selected");
  selected = node;
  details.hidden = !node;
  if (!node) return;
  node.card.setAttribute("aria-selected", true);
  // Each node has a place of its own, so a late answer for another is never shown.
  details.lastElementChild.replaceChildren();
  const place = element(details.lastElementChild, "div", "");
  htmx.ajax("GET", `${panel.dataset.nodes}/${node.id}?tree=${tree}`, { source: place, target: place }).catch(() => {}); // forms.js tells of it.
  camera.reveal(boxOf([node]));
}

const focus = (node) => node?.card?.focus();
const nodeOf = (event) => nodes.get(Number(event.target.closest(".tree-card")?.dataset.id));

function beside(node, step) {
  const level = drawing.shown.filter((each) => each.depth === node.depth);
  return level[level.indexOf(node) + step];
}

const actions = {
  in: () => camera.zoom(ZOOM_STEP),
  out: () => camera.zoom(1 / ZOOM_STEP),
  fit: () => camera.fit(boxOf(drawing.shown)),
  reset: () => inTurn(() => show(tree)),
  deeper: () => inTurn(async () => {
    await unfold(heaviestFolded(drawing.shown).slice(0, MOST_AT_ONCE));
    draw();
    actions.fit();
  }),
  close: () => {
    focus(selected);
    select(null);
  },
};

const keys = {
  ArrowUp: (node) => focus(node.above),
  ArrowDown: (node) => inTurn(async () => {
    if (!node.isOpen) await toggle(node);
    focus(node.children.find((child) => child.lit) ?? node.children[0]);
  }),
  ArrowLeft: (node) => focus(beside(node, -1)),
  ArrowRight: (node) => focus(beside(node, 1)),
  Home: () => focus(nodes.get(0)),
  " ": (node) => inTurn(() => toggle(node)),
  Enter: select,
  "+": actions.in,
  "=": actions.in,
  "-": actions.out,
  0: actions.fit,
};

panel.addEventListener("click", (event) => {
  const node = nodeOf(event);
  if (!node) actions[event.target.closest("[data-do]")?.dataset.do]?.();
  else if (event.target.closest(".tree-fold")) inTurn(() => toggle(node));
  else select(node);
});
panel.addEventListener("keydown", (event) => {
  const node = nodeOf(event);
  if (event.key === "Escape") actions.close();
  if (!node || !keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key](node);
});
view.addEventListener("focusin", (event) => {
  const node = nodeOf(event);
  if (!node) return;
  makeCurrent(node);
  if (node.card.matches(":focus-visible")) camera.reveal(boxOf([node]));
});
choice.addEventListener("change", () => inTurn(() => show(choice.selectedIndex)));
inTurn(() => show(0));
