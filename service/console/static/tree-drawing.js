// Keeps the page's cards and branches in step with the unfolded nodes.

import { CARD_WIDTH, spread, stack } from "./tree-layout.js";

const WIDEST_BRANCH = 38;
const THINNEST_BRANCH = 1.5;
const THINNEST_LIT_BRANCH = 4;

export function element(parent, tag, className, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

const percent = (share) => (share < 0.01 ? "<1%" : share > 0.99 ? ">99%" : `${Math.round(share * 100)}%`);

export class Drawing {
  shown = [];

  constructor(panel) {
    this.words = panel.dataset;
    this.cards = panel.querySelector(".tree-cards");
    this.branches = panel.querySelector(".tree-branches");
  }

  /** `leaves` pairs each leaf that a case reaches with its share of that case. */
  draw(root, leaves) {
    const shown = spread(root);
    const kept = new Set(shown);
    for (const node of this.shown.filter((each) => !kept.has(each))) {
      node.card.remove();
      node.branch.remove();
      node.card = node.branch = null;
    }
    this.shown = shown;
    shown.forEach((node, place) => {
      if (!node.card) this.#add(node, shown[place - 1]);
      // Ids are in preorder, so a subtree's are a range.
      node.lit = leaves.reduce((sum, [leaf, share]) => sum + (leaf >= node.id && leaf < node.end ? share : 0), 0);
      this.#mark(node, leaves.length > 0);
    });
    for (const node of shown) node.height = node.card.offsetHeight;
    stack(shown);
    for (const node of shown) this.#place(node);
    this.cards.removeAttribute("aria-busy");
  }

  #add(node, previous) {
    const card = (node.card = element(this.cards, "div", node.isLeaf ? "tree-card leaf" : "tree-card"));
    previous?.card.after(card);
    const siblings = node.above?.children ?? [node];
    Object.assign(card, { tabIndex: -1, title: `${node.condition}\n${node.answer}` });
    const aria = { level: node.depth + 1, setsize: siblings.length, posinset: siblings.indexOf(node) + 1 };
    for (const [name, value] of Object.entries(aria)) card.setAttribute(`aria-${name}`, value);
    card.setAttribute("role", "treeitem");
    card.dataset.id = node.id;
    card.style.width = `${CARD_WIDTH}px`;
    card.style.transform = node.above?.card.style.transform ?? "";
    card.style.setProperty("--fill", node.fill);
    element(element(card, "div", "tree-condition"), "span", "", node.condition);
    const body = element(card, "div", "tree-body");
    element(body, "b", "", node.answer);
    element(body, "span", "", node.chance);
    element(body, "small", "", node.rows);
    const mix = element(card, "div", "tree-mix");
    for (const [background, share] of node.mix) Object.assign(element(mix, "i", "").style, { background, width: `${share * 100}%` });
    element(card, "span", "tree-part");
    if (!node.isLeaf) element(card, "span", "tree-fold").setAttribute("aria-hidden", true);
    node.branch = this.branches.appendChild(document.createElementNS(this.branches.namespaceURI, "path"));
    node.branch.setAttribute("stroke", node.colour);
  }

  #mark({ card, branch, lit, share, isLeaf, isOpen, leaves }, hasCase) {
    for (const each of [card, branch]) {
      each.classList.toggle("lit", lit > 0);
      each.classList.toggle("unlit", hasCase && !lit);
    }
    branch.setAttribute("stroke-width", Math.max(lit ? THINNEST_LIT_BRANCH : THINNEST_BRANCH, share * WIDEST_BRANCH));
    const isPart = lit > 0 && lit < 1 - 1e-9;
    const part = card.querySelector(".tree-part");
    part.textContent = isPart ? `${percent(lit)} ${this.words.part}` : lit ? this.words.litPath : "";
    part.classList.toggle("unseen", !isPart);
    if (isLeaf) return;
    card.setAttribute("aria-expanded", isOpen);
    card.querySelector(".tree-fold").textContent = isOpen ? "−" : `+ ${leaves.toLocaleString("en")}`;
  }

  #place(node) {
    node.card.style.transform = `translate(${node.x - CARD_WIDTH / 2}px, ${node.y}px)`;
    if (!node.isOpen) return;
    // The branches leave side by side, so that together they are as wide as the one that came in.
    let edge = node.x - (node.share * WIDEST_BRANCH) / 2;
    for (const child of node.children) {
      const width = child.share * WIDEST_BRANCH;
      const [x, y] = [edge + width / 2, node.y + node.height];
      const bend = (y + child.y) / 2;
      child.branch.setAttribute("d", `M${x} ${y - 24}V${y - 8}C${x} ${bend + 8} ${child.x} ${bend - 8} ${child.x} ${child.y + 8}v16`);
      edge += width;
    }
  }
}
