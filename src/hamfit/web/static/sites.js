// The stack of spectra, where sites are moved, skipped or removed and the bias window is dragged.
import { optionsFor, sitesOf } from "./arrangement.js";
import { button, h } from "./dom.js";
import { setOptions } from "./draft.js";
import { axis, curves, fraction } from "./plots.js";
import { state, update } from "./state.js";

// A press that moves less is a click, and one that lands this near the window's edge takes hold.
const SLIP_PX = 8;

export function siteStack(shown) {
  const count = shown.curves.length;
  const sites = sitesOf(state.draft.options, count);
  const arrange = (changed) => setOptions(optionsFor(changed, count));
  const { labels } = shown;
  const label = ({ row }, place) =>
    row ? (labels[row - 1] ?? (row === place + 1 ? "" : `was ${row}`)) : "unmeasured";
  const spectrum = ({ row, skipped }) =>
    curves(shown.x, row ? [shown.curves[row - 1]] : [], { class: skipped && "skipped" });
  const restore = () => {
    const isSkipped = (row) => sites.some((site) => site.row === row && site.skipped);
    arrange(sitesOf({}, count).map(({ row }) => ({ row, skipped: isSkipped(row) })));
    document.querySelector(".site input").focus();
  };
  const rows = sites.map((site, place) => controls(sites, place, arrange, label(site, place)));
  return h(
    "div",
    { class: "stack" },
    h("div", {}, rows),
    h("div", { class: "curves", ...dragging(shown.x) }, shades(shown.x), sites.map(spectrum)),
    h("div", {}, state.draft.options.order && button("Reset the order", restore)),
    axis(shown.x, shown.x_label),
  );
}

function controls(sites, place, arrange, label) {
  const site = sites[place];
  const others = sites.toSpliced(place, 1);
  // A disabled button would drop the focus as its site reaches the end.
  const action = (symbol, verb, isPossible, change) => {
    const name = `${verb} site ${place + 1}`;
    const properties = { title: name, "aria-label": name, "aria-disabled": String(!isPossible) };
    return button(symbol, () => isPossible && change(), properties);
  };
  const move = (by) => () => arrange(others.toSpliced(place + by, 0, site));
  const remove = () => {
    arrange(others);
    [...document.querySelectorAll(".site input")].at(Math.min(place, others.length - 1)).focus();
  };
  const skip = h("input", {
    type: "checkbox",
    checked: site.skipped,
    "aria-label": `Skip site ${place + 1}`,
    onchange: ({ target }) => arrange(sites.with(place, { ...site, skipped: target.checked })),
  });
  return h(
    "div",
    { class: "site", key: site.row },
    h("div", { class: "label", title: label }, h("b", {}, `${place + 1}`), h("span", {}, label)),
    h("label", {}, skip, "skip"),
    action("↑", "Raise", place > 0, move(-1)),
    action("↓", "Lower", place < others.length, move(1)),
    action("×", "Remove", others.length > 0, remove),
  );
}

const reach = (x) => Math.max(-x[0], x.at(-1));
const limitOf = (x) => Number(state.draft.options.max_bias?.replace(",", ".")) || reach(x);

function shades(x) {
  const limit = state.drag?.limit ?? limitOf(x);
  const shade = (edge, share) =>
    share > 0 && h("div", { class: `shade ${edge}`, style: `width: ${100 * Math.min(share, 1)}%` });
  return [shade("left", fraction(x, -limit)), shade("right", 1 - fraction(x, limit))];
}

/** A drag marks a range, which the window then holds. From the window's edge, it moves that. */
function dragging(x) {
  const biasAt = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    const along = Math.min(Math.max((clientX - left) / width, 0), 1);
    return Math.abs(x[0] + along * (x.at(-1) - x[0]));
  };
  return {
    onpointerdown(event) {
      if (event.button) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      const slip = (SLIP_PX * (x.at(-1) - x[0])) / event.currentTarget.clientWidth;
      update({ drag: { from: biasAt(event), pixel: event.clientX, slip } });
    },
    onpointermove(event) {
      const { drag } = state;
      if (!drag || (!drag.limit && Math.abs(event.clientX - drag.pixel) < SLIP_PX)) return;
      const to = biasAt(event);
      const movesEdge = Math.abs(drag.from - limitOf(x)) < drag.slip && to > drag.slip;
      update({ drag: { ...drag, limit: movesEdge ? to : Math.max(drag.from, to) } });
    },
    onpointerup() {
      const limit = state.drag?.limit;
      update({ drag: null });
      if (limit)
        setOptions({ max_bias: limit < 0.995 * reach(x) ? `${+limit.toPrecision(3)}` : "" });
    },
    onpointercancel: () => update({ drag: null }),
  };
}
