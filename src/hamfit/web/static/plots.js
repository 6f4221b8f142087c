// Draws what the server previews. Values arrive scaled to about 0..1, with null for a gap.
import { element } from "./shared.js";

const SVG = "http://www.w3.org/2000/svg";

export const fraction = (x, value) => (value - x[0]) / (x.at(-1) - x[0] || 1);

export function curve(x, values) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 -8 1000 116");
  svg.setAttribute("preserveAspectRatio", "none");
  const steps = values.map((value, i) => {
    if (value === null) return "";
    const move = i === 0 || values[i - 1] === null ? "M" : "L";
    return `${move}${(1000 * fraction(x, x[i])).toFixed(1)} ${(100 - 100 * value).toFixed(1)}`;
  });
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", steps.join(""));
  return svg;
}

export function axis(x, label) {
  const rough = (x.at(-1) - x[0] || 1) / 5;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((n) => n * decade >= rough);
  const node = element("div", { className: "axis" }, label);
  for (let n = Math.ceil(x[0] / step - 1e-6); n <= x.at(-1) / step + 1e-6; n++) {
    const tick = element("span", {}, String(+(n * step).toPrecision(6)).replace("-", "−"));
    tick.style.left = `${100 * fraction(x, n * step)}%`;
    node.append(tick);
  }
  return node;
}

export function image(rows) {
  const canvas = element("canvas", { width: rows[0].length, height: rows.length });
  const pen = canvas.getContext("2d");
  rows.forEach((row, y) =>
    row.forEach((value, x) => {
      pen.fillStyle = `rgb(31 100 180 / ${value ?? 0})`;
      pen.fillRect(x, rows.length - 1 - y, 1, 1);
    }),
  );
  return canvas;
}
