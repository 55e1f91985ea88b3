// A window onto something larger, with pan and zoom.

import { h, iconButton } from "../dom.ts";
import type { Rectangle, Size } from "./layout.ts";

const MARGIN = 22;
/** Below this scale, a box shows only its name. */
const FAR_SCALE = 0.62;

export class Viewport {
  /** Holds what is panned and zoomed. */
  readonly world = h("div.world");
  readonly controls = h(
    "div.corner.zoom",
    iconButton("Zoom out (-)", "M3 8h10", () => this.zoom(0.75)),
    iconButton("Zoom in (+)", "M3 8h10M8 3v10", () => this.zoom(1.33)),
    iconButton("Fit (0)", "M2 6V2h4M10 2h4v4M14 10v4h-4M6 14H2v-4", () => this.fit()),
  );
  readonly element = h(
    "div.viewport",
    { tabindex: -1, onpointerdown: (event) => this.#drag(event) },
    this.world,
    this.controls,
  );
  worldSize: Size = { width: 0, height: 0 };
  #x = 0;
  #y = 0;
  #scale = 1;
  /** Repeats the last `fit` when the window is resized, unless the user has moved since. */
  #refit?: () => void;

  constructor() {
    this.element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new ResizeObserver(() => this.#refit?.()).observe(this.element);
  }

  /** The height that would show everything at the scale that the width allows. */
  naturalHeight(width: number): number {
    const scale = Math.min(1, (width - 2 * MARGIN) / this.worldSize.width);
    return this.worldSize.height * Math.max(scale, 0.5) + 2 * MARGIN + 30;
  }

  /** Shows everything or, if the scale would be below `least`, the part around `centre`. */
  fit(least = 0.02, centre?: Rectangle) {
    const { clientWidth, clientHeight } = this.element;
    const { width, height } = this.worldSize;
    const whole = Math.min(
      (clientWidth - 2 * MARGIN) / width,
      (clientHeight - 2 * MARGIN) / height,
    );
    const scale = Math.max(least, Math.min(1, whole));
    const offset = (room: number, size: number, at: number) => {
      const spare = room - size * scale;
      if (spare >= 2 * MARGIN - 1) return spare / 2;
      return Math.min(MARGIN, Math.max(spare - MARGIN, room / 2 - at * scale));
    };
    const { x, y } = centre ?? { x: 0, y: height / 2 };
    this.#move(offset(clientWidth, width, x), offset(clientHeight, height, y), scale);
    this.#refit = () => this.fit(least, centre);
  }

  /** Pans no further than it must for `box` to be in view. */
  reveal(box: Rectangle) {
    const { clientWidth, clientHeight } = this.element;
    const offset = (now: number, at: number, half: number, room: number) =>
      Math.min(
        Math.max(now, MARGIN - (at - half) * this.#scale),
        room - MARGIN - (at + half) * this.#scale,
      );
    const x = offset(this.#x, box.x, box.width / 2, clientWidth);
    this.#move(x, offset(this.#y, box.y, box.height / 2, clientHeight), this.#scale, true);
  }

  zoom(factor: number, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
    const scale = Math.min(2, Math.max(0.02, this.#scale * factor));
    const ratio = scale / this.#scale;
    this.#move(x - (x - this.#x) * ratio, y - (y - this.#y) * ratio, scale);
  }

  #move(x: number, y: number, scale: number, glides = false) {
    [this.#x, this.#y, this.#scale, this.#refit] = [x, y, scale, undefined];
    this.world.classList.toggle("gliding", glides);
    this.world.classList.toggle("far", scale < FAR_SCALE);
    this.world.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`;
  }

  /** Until the graph is clicked, the wheel goes on scrolling the page. A pinch always zooms. */
  #wheel(event: WheelEvent) {
    if (!event.ctrlKey && !event.metaKey && !this.element.matches(":focus-within")) return;
    event.preventDefault();
    const { left, top } = this.element.getBoundingClientRect();
    const step = Math.max(-0.25, Math.min(0.25, -event.deltaY * (event.ctrlKey ? 0.01 : 0.002)));
    this.zoom(Math.exp(step), event.clientX - left, event.clientY - top);
  }

  #drag(down: PointerEvent) {
    if (down.button || (down.target as Element).closest(".corner")) return;
    const [x, y, drag] = [this.#x, this.#y, new AbortController()];
    const follow = (event: PointerEvent) => {
      const [across, along] = [event.clientX - down.clientX, event.clientY - down.clientY];
      if (Math.hypot(across, along) < 4) return;
      // Capturing the pointer keeps the end of a drag from clicking a box.
      this.element.setPointerCapture(event.pointerId);
      this.#move(x + across, y + along, this.#scale);
    };
    addEventListener("pointermove", follow, drag);
    addEventListener("pointerup", () => drag.abort(), drag);
    addEventListener("pointercancel", () => drag.abort(), drag);
  }
}
