// Views are plain descriptions of elements. `patch` changes only what differs from the last one,
// so that the focus, a half-made click and an open report all outlive a redraw.

const SVG = "http://www.w3.org/2000/svg";
const LIVE = new Set(["value", "checked"]);
const described = new WeakMap();

/**
 * Children that are strings become text, so a file's name or header is never markup. Siblings are
 * told apart by `key` or `id`, or else by their place. `drawn(element)` is called after each patch.
 */
export function h(tag, properties, ...children) {
  return { tag, properties: properties ?? {}, children: children.flat(Infinity) };
}

export const button = (label, onclick, properties) =>
  h("button", { type: "button", onclick, ...properties }, label);

/** `choices` are pairs of a value and its label. */
export const select = (choices, value, change, properties) =>
  h(
    "select",
    { value, onchange: (event) => change(event.target.value), ...properties },
    choices.map(([each, label]) => h("option", { key: each, value: each }, label)),
  );

export const textbox = (value, change, properties) =>
  h("input", {
    value,
    autocomplete: "off",
    oninput: (event) => change(event.target.value),
    ...properties,
  });

export function render(root, views) {
  const focused = document.activeElement;
  patchChildren(root, views);
  // An element that is moved loses the focus.
  if (focused?.isConnected && focused !== document.activeElement) focused.focus();
}

function patchChildren(parent, views) {
  const wanted = new Map();
  views.forEach((view, place) => {
    if (!view) return;
    const { key, id } = view.properties ?? {};
    const name = `${view.tag} ${key ?? id ?? `at ${place}`}`;
    wanted.set(wanted.has(name) ? `${name} at ${place}` : name, view);
  });
  const existing = new Map();
  for (const node of [...parent.childNodes]) {
    const { key } = described.get(node) ?? {};
    wanted.has(key) ? existing.set(key, node) : node.remove();
  }
  let next = parent.firstChild;
  for (const [key, view] of wanted) {
    const node = existing.get(key) ?? create(view);
    patch(node, view, key);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create({ tag }) {
  if (!tag) return document.createTextNode("");
  const isDrawing = tag === "svg" || tag === "path";
  return isDrawing ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function patch(node, view, key) {
  const before = described.get(node)?.properties ?? {};
  described.set(node, { key, properties: view.properties });
  if (!view.tag) {
    if (node.data !== view) node.data = view;
    return;
  }
  if (view.tag === "select") node.multiple = Boolean(view.properties.multiple);
  patchChildren(node, view.children);
  for (const name of Object.keys({ ...before, ...view.properties })) {
    const value = view.properties[name];
    if (name === "key" || name === "drawn") continue;
    if (name.startsWith("on")) node[name] = value ?? null;
    else if (LIVE.has(name) && view.tag !== "option") node[name] === value || (node[name] = value);
    else if (value === before[name]) continue;
    else if (value === false || value == null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  view.properties.drawn?.(node);
}
