// The spin model's controls. Each holds the text of one key of a model file.
import { faultsOf, field, fileButton } from "./controls.js";
import { button, h, select, textbox } from "./dom.js";
import { formOf, readsFiles, setModel } from "./draft.js";
import { ask } from "./server.js";
import { guarded, state } from "./state.js";
import { loadModel, onChosen } from "./upload.js";

const SHAPES = [
  ["chain", "Open chain"],
  ["ring", "Ring"],
  ["bonds", "Any bonds"],
];

export function modelControls() {
  const { verb, model } = state.draft;
  const { terms } = state.catalogue.model;
  // A comparison tries every pattern of J itself.
  const isUsed = ({ name }) => (name === "J" ? verb !== "compare" : name in model);
  const unused = terms.filter((term) => term.name !== "J" && !isUsed(term));
  const known = ["spin", "ring", "bonds", "n_sites", ...terms.map(({ name }) => name)];
  const wrong = faultsOf("model")
    .map(({ text }) => text)
    .join(" ");
  return [
    h("div", { class: "pair", key: "spins" }, spin(model), shape(model)),
    "bonds" in model && plain("bonds", "Bonds", "Pairs of sites: [[1, 2], [2, 3], [1, 3]]"),
    (!readsFiles(verb) || "n_sites" in model) &&
      plain("n_sites", "Number of spins", "A list of couplings also sets it."),
    terms.filter(isUsed).map(termControls),
    Object.keys(model)
      .filter((key) => !known.includes(key))
      .map((key) => plain(key, key)),
    termMenu(unused),
    wrong &&
      h(
        "small",
        { id: "model-fault", class: "fault", tabindex: -1, "aria-invalid": "true" },
        wrong,
      ),
  ];
}

export const modelFileButtons = () =>
  h(
    "div",
    { class: "buttons", key: "files" },
    fileButton(
      "Load a model file",
      onChosen(([file]) => loadModel(file)),
      { id: "model-file" },
    ),
    button("Save as a file", save),
  );

/** Arrow keys change a menu's choice at each step, so choosing a term does not yet add it. */
function termMenu(terms) {
  const choices = terms.map(({ name, label }) => h("option", { key: name, value: name }, label));
  const onclick = () => add(document.getElementById("term").value);
  const menu = (x) =>
    h("div", { class: "pair" }, h("select", x, choices), button("Add term", onclick));
  return terms.length > 0 && field("term", "Term to add", menu);
}

function add(name) {
  const { neutral } = state.catalogue.model.terms.find((term) => term.name === name);
  setModel({ [name]: !readsFiles(state.draft.verb) ? neutral : "shared" });
  document.getElementById(`model-${name}`).focus();
}

function spin({ spin = "0.5" }) {
  const choices = state.catalogue.model.spins;
  const value = choices.find((choice) => choice.includes(spin))?.[0];
  const change = (x) => setModel({ spin: x === "0.5" ? null : x === "each" ? "0.5, 1" : x });
  const isListed = !value || document.activeElement.id === "spins";
  return field("model-spin", "Spin", (properties) => [
    select([...choices, ["each", "Site by site"]], value ?? "each", change, properties),
    isListed &&
      textbox(spin, (x) => setModel({ spin: x }), {
        id: "spins",
        "aria-label": "Each site's spin",
      }),
  ]);
}

function shape(model) {
  const value = "bonds" in model ? "bonds" : model.ring === "true" ? "ring" : "chain";
  const change = (x) =>
    setModel({ ring: x === "ring" ? "true" : null, bonds: x === "bonds" ? "" : null });
  return field("model-shape", "Shape", (properties) => select(SHAPES, value, change, properties));
}

function plain(key, label, hint) {
  const change = (text) => setModel({ [key]: text || (key === "bonds" ? "" : null) });
  const control = (properties) => textbox(state.draft.model[key] ?? "", change, properties);
  return field(`model-${key}`, label, control, { hint });
}

function termControls({ name, label, unit, neutral }) {
  const { patterns } = state.catalogue.model;
  const isJ = name === "J";
  const needsValues = !readsFiles(state.draft.verb);
  const text = state.draft.model[name] ?? (needsValues ? "" : "free");
  const isPattern = Object.hasOwn(patterns, text);
  const fitted = needsValues && !isPattern ? [] : Object.entries(patterns);
  const choices = [...fitted, ["fixed", "Fixed, or listed"]];
  const choose = (x) =>
    setModel({ [name]: x === "fixed" ? (isJ ? "" : neutral) : isJ && x === "free" ? null : x });
  const remove = () => {
    setModel({ [name]: null });
    document.getElementById("term").focus();
  };
  const id = `value-${name}`;
  const isMissing = !text.trim() && faultsOf("model").length > 0;
  // A list may begin with "free", which must not take the box away from under the user's hands.
  const isTyped = !isPattern || document.activeElement.id === id;
  const control = (properties) => [
    h(
      "div",
      { class: "pair" },
      select(choices, isPattern ? text : "fixed", choose, properties),
      !isJ && button("×", remove, { "aria-label": `Remove ${label}` }),
    ),
    isTyped &&
      textbox(text, (x) => setModel({ [name]: x }), {
        id,
        "aria-label": `Value of ${name}`,
        "aria-invalid": isMissing && "true",
      }),
  ];
  const mixed = needsValues
    ? ""
    : " In a list, free is fitted, and so is a name that places share.";
  const hint = isTyped ? `One number, or a list: 36, 41, 38.${mixed}` : "";
  return field(`model-${name}`, unit ? `${label}, ${unit}` : label, control, { hint });
}

const save = guarded(async () => {
  const { verb, model, options } = formOf();
  const keys = { J: "free", ...model, ...(options.field && { field: options.field }) };
  const href = URL.createObjectURL(new Blob([await ask("model/write", { verb, model: keys })]));
  Object.assign(document.createElement("a"), { href, download: "model.toml" }).click();
});
