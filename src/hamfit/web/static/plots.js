// Draws what the server previews. Values arrive scaled to about 0..1, with null for a gap.
import { h } from "./dom.js";

const paths = new WeakMap();
const painted = new WeakMap();

export const fraction = (x, value) => (value - x[0]) / (x.at(-1) - x[0] || 1);

export function curves(x, rows, properties) {
  const frame = { viewBox: "0 -8 1000 116", preserveAspectRatio: "none", "aria-hidden": "true" };
  return h(
    "svg",
    { ...frame, ...properties },
    rows.map((row) => h("path", { d: path(x, row) })),
  );
}

function path(x, values) {
  const step = (value, i) => {
    if (value === null) return "";
    const move = i === 0 || values[i - 1] === null ? "M" : "L";
    return `${move}${(1000 * fraction(x, x[i])).toFixed(1)} ${(100 - 100 * value).toFixed(1)}`;
  };
  if (!paths.has(values)) paths.set(values, values.map(step).join(""));
  return paths.get(values);
}

export function axis(x, label) {
  const rough = (x.at(-1) - x[0] || 1) / 5;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((n) => n * decade >= rough);
  const ticks = [];
  for (let n = Math.ceil(x[0] / step - 1e-6); n <= x.at(-1) / step + 1e-6; n++) {
    const text = String(+(n * step).toPrecision(6)).replace("-", "−");
    ticks.push(h("span", { style: `left: ${100 * fraction(x, n * step)}%` }, text));
  }
  return h("div", { class: "axis" }, label, ticks);
}

export function image(rows) {
  const drawn = (canvas) => {
    if (painted.get(canvas) === rows) return;
    painted.set(canvas, rows);
    const pen = canvas.getContext("2d");
    pen.clearRect(0, 0, canvas.width, canvas.height);
    rows.forEach((row, y) =>
      row.forEach((value, x) => {
        pen.fillStyle = `rgb(31 100 180 / ${value ?? 0})`;
        pen.fillRect(x, rows.length - 1 - y, 1, 1);
      }),
    );
  };
  const size = { width: rows[0].length, height: rows.length };
  return h("canvas", { ...size, drawn, role: "img", "aria-label": "The measurement" });
}
