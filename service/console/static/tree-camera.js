// Pans and zooms `world` inside `view`, by dragging, pinching and the wheel.

const MARGIN = 24;
const DRAG_START = 5;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  #pointers = new Map();
  #travel = 0;

  constructor(view, world) {
    this.view = view;
    this.world = world;
    view.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      if (event.isPrimary) this.#pointers.clear();
      if (!this.#pointers.size) this.#travel = 0;
      this.#pointers.set(event.pointerId, this.#pointOf(event));
    });
    addEventListener("pointermove", (event) => this.#drag(event));
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => this.#pointers.delete(event.pointerId));
    // The click that ends a drag chooses nothing.
    view.addEventListener("click", (event) => event.detail && this.#travel > DRAG_START && event.stopPropagation(), true);
    view.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  pan(across, down, glides = true) {
    this.x += across;
    this.y += down;
    this.world.classList.toggle("glides", glides);
    this.world.style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
  }

  zoom(factor, about = { x: this.view.clientWidth / 2, y: this.view.clientHeight / 2 }, glides = true) {
    const kept = clamp(this.scale * factor, Math.min(0.1, this.scale), 2.5) / this.scale;
    this.scale *= kept;
    this.pan((about.x - this.x) * (1 - kept), (about.y - this.y) * (1 - kept), glides);
  }

  /** Shows the whole box, or its top if that would take a scale under `least`. */
  fit({ left, right, top, bottom }, least = 0.01) {
    const { clientWidth: width, clientHeight: height } = this.view;
    this.scale = clamp(Math.min((width - 2 * MARGIN) / (right - left), (height - 2 * MARGIN) / (bottom - top)), least, 1);
    this.x = (width - (left + right) * this.scale) / 2;
    this.y = Math.max(MARGIN, (height - (bottom - top) * this.scale) / 2) - top * this.scale;
    this.pan(0, 0);
  }

  /** Moves no further than it takes to bring the box in. */
  reveal({ left, right, top, bottom }) {
    const needed = (start, end, shift, size) => {
      const [least, most] = [MARGIN - start * this.scale - shift, size - MARGIN - end * this.scale - shift];
      return least > most ? (least + most) / 2 : clamp(0, least, most);
    };
    this.pan(needed(left, right, this.x, this.view.clientWidth), needed(top, bottom, this.y, this.view.clientHeight));
  }

  #pointOf(event) {
    const { left, top } = this.view.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  #drag(event) {
    const from = this.#pointers.get(event.pointerId);
    if (!from) return;
    const to = this.#pointOf(event);
    const apart = (one, other) => Math.hypot(one.x - other.x, one.y - other.y);
    this.#pointers.set(event.pointerId, to);
    this.#travel += apart(from, to);
    const other = [...this.#pointers.values()].find((point) => point !== to);
    if (!other) return this.pan(to.x - from.x, to.y - from.y, false);
    this.zoom((apart(to, other) || 1) / (apart(from, other) || 1), other, false);
  }

  // A plain turn of the wheel is left to scroll the page.
  #wheel(event) {
    if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-clamp(event.deltaY, -25, 25) / 120), this.#pointOf(event), false);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(-event.deltaX, 0, false);
    else return;
    event.preventDefault();
  }
}
