// Zooms the drawing in a frame between the frame's width and full size, about a point.
class Zoom {
  constructor(frame, buttonIn, buttonOut) {
    Object.assign(this, { frame, buttonIn, buttonOut, zoomed: false });
    buttonIn.onclick = () => this.set(true);
    buttonOut.onclick = () => this.set(false);
    frame.addEventListener("keydown", (event) => {
      const zoomed = { "+": true, "=": true, "-": false }[event.key];
      if (zoomed === undefined || event.ctrlKey || event.metaKey) return;
      const box = event.target.getBoundingClientRect();
      this.set(zoomed, event.target === frame ? null : [box.x + box.width / 2, box.y + box.height / 2]);
    });
    addEventListener("resize", () => this.frame.firstChild && this.refresh());
  }

  get full() {
    return this.frame.firstChild.viewBox.baseVal.width;
  }

  // Whether the drawing's words are too small to read, so that a tap should enlarge them.
  get tiny() {
    return !this.zoomed && this.frame.clientWidth < 0.75 * this.full;
  }

  refresh() {
    this.frame.style.setProperty("--least", this.zoomed ? `${this.full}px` : "0");
    this.frame.classList.toggle("tiny", this.tiny);
    this.buttonIn.parentNode.hidden = this.full <= this.frame.clientWidth;
    this.buttonIn.setAttribute("aria-pressed", this.zoomed);
    this.buttonOut.setAttribute("aria-pressed", !this.zoomed);
  }

  // What lies at `point` in the window stays there. Without one, the root does.
  set(zoomed, point) {
    const svg = this.frame.firstChild, before = svg.getBoundingClientRect();
    const root = svg.querySelector("[data-node]").getBoundingClientRect();
    const [x, y] = point ?? [root.x + root.width / 2, before.y];
    this.zoomed = zoomed;
    this.refresh();
    const after = svg.getBoundingClientRect(), scale = after.width / before.width;
    this.frame.scrollLeft += after.x + (x - before.x) * scale - x;
    scrollBy(0, after.y + (y - before.y) * scale - y);
  }
}
