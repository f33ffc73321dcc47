// Where the unfolded nodes go. Subtrees are pushed together until their outlines meet.

export const CARD_WIDTH = 164;
const PITCH = CARD_WIDTH + 16;
const LEVEL_GAP = 54;

/** The visible nodes in preorder, each given the `x` of its middle. The root's is 0. */
export function spread(root) {
  const shown = [];
  for (const waiting = [root]; waiting.length; ) {
    const node = waiting.pop();
    shown.push(node);
    if (node.isOpen) waiting.push(...[...node.children].reverse());
  }
  // An outline has the leftmost and the rightmost middle of each level.
  const outlines = new Map();
  for (const node of [...shown].reverse()) {
    const outline = [];
    const children = node.isOpen ? node.children : [];
    for (const child of children) {
      const own = outlines.get(child);
      const shift = Math.max(0, ...own.slice(0, outline.length).map(([left], level) => outline[level][1] - left + PITCH));
      own.forEach(([left, right], level) => (outline[level] = [outline[level]?.[0] ?? left + shift, right + shift]));
      child.offset = shift;
    }
    const middle = (children.at(-1)?.offset ?? 0) / 2;
    for (const child of children) child.offset -= middle;
    outlines.set(node, [[0, 0], ...outline.map(([left, right]) => [left - middle, right - middle])]);
  }
  for (const node of shown) node.x = node.above ? node.above.x + node.offset : 0;
  return shown;
}

/** Gives each node its `y`, once its `height` is known. */
export function stack(shown) {
  const tallest = [];
  for (const node of shown) tallest[node.depth] = Math.max(tallest[node.depth] ?? 0, node.height);
  const tops = [0];
  for (const height of tallest) tops.push(tops.at(-1) + height + LEVEL_GAP);
  for (const node of shown) node.y = tops[node.depth];
}

export function boxOf(nodes) {
  const box = { left: Infinity, right: -Infinity, top: Infinity, bottom: -Infinity };
  for (const { x, y = 0, height = 0 } of nodes) {
    box.left = Math.min(box.left, x - CARD_WIDTH / 2);
    box.right = Math.max(box.right, x + CARD_WIDTH / 2);
    box.top = Math.min(box.top, y);
    box.bottom = Math.max(box.bottom, y + height);
  }
  return box;
}
