// The stack of spectra, where sites are reordered or skipped and the bias window is dragged.
import { axis, curve, fraction } from "./plots.js";
import { element } from "./shared.js";

export class SiteStack {
  constructor(preview, windowInput, earlier) {
    this.preview = preview;
    this.windowInput = windowInput;
    this.node = element("div", { className: "stack" });
    this.shades = ["left", "right"].map((side) => element("div", { className: `shade ${side}` }));
    windowInput.oninput = () => this.shade();
    // Reading the same sites in another unit or channel must not undo their arrangement.
    const identity = ({ curves, labels }) => JSON.stringify([curves.length, labels]);
    this.reset(earlier && identity(earlier.preview) === identity(preview) ? earlier.sites : null);
  }

  reset(sites) {
    this.sites = sites ?? this.preview.curves.map((_, row) => ({ row, skipped: false }));
    this.draw();
  }

  get rearranged() {
    return this.sites.length < this.preview.curves.length || this.sites.some((s, i) => s.row !== i);
  }

  /** The options --order and --skip-site. Skipped sites are counted in the new order. */
  get choices() {
    return {
      order: this.rearranged ? this.sites.map((site) => site.row + 1).join() : "",
      skip_site: this.sites.flatMap((site, place) => (site.skipped ? [place + 1] : [])).join(),
    };
  }

  draw() {
    const { x, curves, x_label } = this.preview;
    const area = element("div", { className: "curves" });
    for (const site of this.sites) {
      area.appendChild(curve(x, curves[site.row])).classList.toggle("skipped", site.skipped);
    }
    area.append(...this.shades);
    area.onpointerdown = (event) => area.setPointerCapture(event.pointerId);
    area.onpointermove = (event) => area.hasPointerCapture(event.pointerId) && this.drag(event, area);
    const controls = element("div", {}, ...this.sites.map((site, i) => this.controls(site, i)));
    this.node.replaceChildren(controls, area, axis(x, x_label));
    if (this.rearranged) {
      controls.after(area, element("button", { onclick: () => this.reset() }, "Reset"));
    }
    this.shade();
  }

  controls(site, place) {
    const { sites } = this;
    const button = (symbol, action, disabled, change) => {
      const title = `${action} site ${place + 1}`;
      const onclick = () => {
        change();
        this.draw();
        // Keep the keyboard on the site that moved.
        const moved = `[title="${action} site ${sites.indexOf(site) + 1}"]`;
        this.node.querySelector(moved)?.focus({ preventScroll: true });
      };
      return element("button", { title, ariaLabel: title, disabled, onclick }, symbol);
    };
    const move = (by) => () => sites.splice(place + by, 0, ...sites.splice(place, 1));
    const skip = element("input", { type: "checkbox", checked: site.skipped });
    skip.ariaLabel = `Skip site ${place + 1}`;
    skip.onchange = () => {
      site.skipped = skip.checked;
      this.node.querySelectorAll("svg")[place].classList.toggle("skipped", site.skipped);
    };
    const label = this.preview.labels[site.row] ?? (site.row !== place ? `was ${site.row + 1}` : "");
    const name = [element("b", {}, `${place + 1}`), element("span", {}, label)];
    return element(
      "div",
      { className: "site" },
      element("div", { className: "label", title: label }, ...name),
      element("label", {}, skip, "skip"),
      button("↑", "Raise", place === 0, move(-1)),
      button("↓", "Lower", place === sites.length - 1, move(1)),
      button("×", "Remove", sites.length === 1, () => sites.splice(place, 1)),
    );
  }

  drag(event, area) {
    const { x } = this.preview;
    const { left, width } = area.getBoundingClientRect();
    const along = Math.min(Math.max((event.clientX - left) / width, 0), 1);
    const limit = Math.abs(x[0] + along * (x.at(-1) - x[0]));
    const whole = limit >= 0.995 * Math.max(-x[0], x.at(-1));
    this.windowInput.value = whole ? "" : +limit.toPrecision(3);
    this.shade();
  }

  shade() {
    const { x } = this.preview;
    const limit = Number(this.windowInput.value) || Infinity;
    [fraction(x, -limit), 1 - fraction(x, limit)].forEach((share, side) => {
      this.shades[side].hidden = share <= 0;
      this.shades[side].style.width = `${100 * Math.min(Math.max(share, 0), 1)}%`;
    });
  }
}
