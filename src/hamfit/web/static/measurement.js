// The place to drop files, and what was read from them.
import { fileButton, offers, optionField } from "./controls.js";
import { button, h } from "./dom.js";
import { SIDES, folderOf, formOf, optionsOf, otherSide } from "./draft.js";
import { replaceInput, setInputs, setOptions, setSide, side } from "./draft.js";
import { axis, curves, image } from "./plots.js";
import { isStale } from "./readings.js";
import { ask } from "./server.js";
import { siteStack } from "./sites.js";
import { guarded, state } from "./state.js";
import { chosen } from "./upload.js";

const INVITATIONS = {
  fit: "Drop a table, the microscope's files or their folder, and a model file if you have one.",
  joint: "Drop the measurements, together or in turn. Each file or folder is one.",
  potential: "Drop a density, a picture, camera frames, a trace or a wave function.",
};
const DRAG_HINT =
  "Drag across the spectra to set the bias window. " +
  "A skipped site stays in the chain, unmeasured; a removed one leaves it.";

export function measurements() {
  const { verb, inputs } = formOf();
  const example = guarded(async () => setInputs([await ask(`examples/${SIDES[side()].verb}`, {})]));
  const drop = h(
    "div",
    { id: "drop", class: state.dropping && "dropping" },
    h("p", { role: "status" }, state.activity || (INVITATIONS[verb] ?? INVITATIONS.fit)),
    h(
      "div",
      { class: "buttons" },
      fileButton("Choose files", chosen, { id: "files", multiple: true }),
      fileButton("Choose a folder", chosen, { id: "folder", webkitdirectory: true }),
      button("Load a simulated example", example),
    ),
  );
  return h("section", { id: "data", "aria-label": "Data" }, drop, inputs.map(measurement));
}

const sentences = (remarks) => remarks.map(({ text }) => text).join(" ");

function measurement(input, place, { length }) {
  const { name = "Reading…", files = [], shown, refusal } = state.readings[input] ?? {};
  const isAlone = length === 1 && state.draft.verb !== "joint";
  const taken = Object.values(formOf().options).flat();
  const own = files.map((file) => `${folderOf(input)}/${file}`).filter((x) => !taken.includes(x));
  const split = () => replaceInput(place, own);
  const remove = () => {
    replaceInput(place, []);
    document.querySelector("#drop button").focus();
  };
  const canSplit = own.length > 1 && (refusal?.one_by_one || state.draft.verb === "joint");
  return h(
    "article",
    { key: input, class: "measurement", "aria-busy": String(isStale(input)) },
    h(
      "header",
      {},
      h("h2", {}, name),
      !isAlone && button("×", remove, { "aria-label": `Remove ${name}` }),
    ),
    refusal && unread(refusal, input),
    canSplit && h("p", {}, button(`Take the ${own.length} files as a measurement each`, split)),
    shown &&
      !refusal &&
      h("p", { class: "hint" }, sentences(shown.notes), " ", offers(shown.notes)),
    shown?.warnings.length > 0 &&
      !refusal &&
      h("p", { class: "note unreliable" }, sentences(shown.warnings), " ", offers(shown.warnings)),
    shown && h("div", { class: refusal ? "plot outdated" : "plot" }, plot(shown, isAlone)),
    h("div", { class: "pair" }, ownOptions(place)),
  );
}

function unread({ remarks, other_side }, input) {
  const { title } = SIDES[otherSide()];
  const cross = () => setSide(otherSide(), [input]);
  const kind = side() === "spectra" ? "a density" : "spectra";
  return h(
    "div",
    { class: "note error", role: "alert" },
    other_side &&
      h("p", {}, `This can be read as ${kind}. `, button(`Open it under ${title}`, cross)),
    h("p", {}, sentences(remarks), " ", offers(remarks)),
  );
}

function plot(shown, isAlone) {
  if (shown.image) return image(shown.image);
  if (isAlone && shown.labels) return [siteStack(shown), h("p", { class: "hint" }, DRAG_HINT)];
  const lines = curves(shown.x, shown.curves, { class: isAlone ? "tall" : "short" });
  return [lines, axis(shown.x, shown.x_label)];
}

/** In a series, each measurement has its own field and sites. */
function ownOptions(place) {
  const { verb, inputs, options } = state.draft;
  return optionsOf(verb)
    .filter(({ role }) => role === "series")
    .map((option) => {
      const values = inputs.map((_, each) => options[option.name]?.[each] ?? "");
      const change = (text) => setOptions({ [option.name]: values.with(place, text) });
      return optionField(option, `option-${option.name}-${place}`, values[place], change);
    });
}
