// The draft is what the next fit will be given: a verb, its inputs, options as typed, and a model.
import { blank, edit, go, runOf, state } from "./state.js";

export const VERBS = {
  fit: { side: "spectra", task: "Fit", action: "Fit" },
  compare: { side: "spectra", task: "Compare models", action: "Compare models" },
  joint: { side: "spectra", task: "Fit a length or field series", action: "Fit the series" },
  simulate: { side: "spectra", task: "Simulate spectra", action: "Simulate" },
  plan: { side: "spectra", task: "Plan the next measurement", action: "Plan" },
  potential: { side: "density", action: "Find the potential" },
};
export const SIDES = {
  spectra: { verb: "fit", title: "Spectra to couplings" },
  density: { verb: "potential", title: "Density to potential" },
};

export const side = () => VERBS[state.draft.verb].side;
export const otherSide = () => (side() === "spectra" ? "density" : "spectra");
export const groupsOf = (verb) => state.catalogue.verbs[verb];
export const readsFiles = (verb) => verb !== "simulate" && verb !== "plan";

/** A plan's input is the result of a spin fit. */
export const isPlannable = ({ form, has_report }) =>
  has_report && ["fit", "compare", "joint"].includes(form?.verb);
export const inputFrom = ({ id }) => `results/${id}/result.json`;
export const plannedRun = ({ verb, inputs } = state.draft) =>
  verb === "plan" && state.runs.find((run) => inputs[0] === inputFrom(run));

export const hasModel = (draft = state.draft) =>
  !plannedRun(draft) && groupsOf(draft.verb).some(({ role }) => role === "model");

export const optionsOf = (verb) =>
  groupsOf(verb).flatMap(({ role, options }) => options.map((option) => ({ ...option, role })));

export const applies = ({ role, only_with }, draft = state.draft) =>
  (role !== "model" || hasModel(draft)) &&
  Object.entries(only_with).every(([name, values]) => values.includes(draft.options[name]));

export const isSet = (value) => [value ?? ""].flat().some((text) => text.trim());

/** What is sent: the options that this verb and its choices take, where they are filled in. */
export function formOf(draft = state.draft) {
  const { verb, inputs, options, model } = draft;
  const sent = optionsOf(verb).filter((x) => applies(x, draft) && isSet(options[x.name]));
  const value = ({ name, role }) =>
    role === "series" ? inputs.map((_, place) => options[name][place] ?? "") : options[name];
  return {
    verb,
    inputs: readsFiles(verb) || plannedRun(draft) ? inputs : [],
    options: Object.fromEntries(sent.map((option) => [option.name, value(option)])),
    model: hasModel(draft) ? model : {},
  };
}

/** A series is one fit, and otherwise each measurement is. */
export function forms() {
  const form = formOf();
  const isOne = form.verb === "joint" || form.inputs.length < 2;
  return isOne ? [form] : form.inputs.map((input) => ({ ...form, inputs: [input] }));
}

/** A copy with these changes, in which null removes a key. */
export const changed = (values, changes) =>
  Object.fromEntries(Object.entries({ ...values, ...changes }).filter(([, x]) => x !== null));

const unrefused = (names) => ({
  refusals: state.refusals.filter(
    ({ options }) => options.length && !options.some((x) => names.includes(x)),
  ),
});

export function setOptions(changes) {
  const emptied = Object.entries(changes).map(([name, x]) => [name, x.length ? x : null]);
  const options = changed(state.draft.options, Object.fromEntries(emptied));
  edit({ options }, unrefused(Object.keys(changes)));
}

export const setModel = (changes) =>
  edit({ model: changed(state.draft.model, changes) }, unrefused(["model"]));

/** A plan starts from the open result, and leaving it brings back that result's data. */
export function setVerb(verb) {
  const open = runOf(state.open);
  const { inputs } = plannedRun()?.form ?? state.draft;
  const isPlanned = verb === "plan" && open && isPlannable(open);
  edit({ verb, inputs: isPlanned ? [inputFrom(open)] : inputs }, { refusals: [] });
}

export const setSide = (name, inputs = []) =>
  go({ draft: { ...blank(SIDES[name].verb), inputs }, open: null, beside: null });

/** New data keep the model and the conditions, but nothing that was said about the old files. */
export function setInputs(inputs) {
  const { draft } = state;
  const verb = readsFiles(draft.verb) ? draft.verb : "fit";
  const isAboutFiles = ({ name, role, type, advanced }) =>
    name === "skip_sites" ||
    role === "series" ||
    (role === "reading" && (advanced || type === "file"));
  const stale = [...optionsOf(verb), ...(side() === "spectra" ? optionsOf("joint") : [])].filter(
    (x) => isAboutFiles(x) || (x.type === "file" && isAmongInputs(draft.options[x.name])),
  );
  const options = changed(draft.options, Object.fromEntries(stale.map((x) => [x.name, null])));
  go({ draft: { ...draft, verb, inputs, options }, open: null, beside: null });
}

export const folderOf = (reference) => reference.split("/").slice(0, 2).join("/");
const isAmongInputs = (files = []) =>
  [files].flat().some((file) => state.draft.inputs.map(folderOf).includes(folderOf(file)));

// One measurement's arrangement would otherwise be applied to all of a series.
const UNARRANGED = { order: null, skip_sites: null };

/** Put `others` in the place of one measurement, and keep each of the rest with its own values. */
export function replaceInput(place, others) {
  const { inputs, options } = state.draft;
  const own = optionsOf("joint").filter(({ name, role }) => role === "series" && options[name]);
  const spliced = ({ name }) => {
    const values = inputs.map((_, each) => options[name][each] ?? "");
    return [name, values.toSpliced(place, 1, ...others.map(() => ""))];
  };
  edit({
    inputs: inputs.toSpliced(place, 1, ...others),
    options: changed(options, { ...Object.fromEntries(own.map(spliced)), ...UNARRANGED }),
  });
}

/** A form's settings in the page's words, by label. */
export function settingsOf({ verb, options = {}, model = {} }) {
  const { spin, ring, ...terms } = model;
  const settings = {
    ...(spin && { Spin: new Map(state.catalogue.model.spins).get(spin) ?? spin }),
    ...(ring === "true" && { Shape: "ring" }),
    ...terms,
  };
  for (const { name, label, unit, type, choices } of optionsOf(verb)) {
    if (!(name in options)) continue;
    const shown = (text) =>
      type === "file" ? text.split("/").at(-1) : (new Map(choices).get(text) ?? text);
    const text = [options[name]].flat().map(shown).join("; ");
    settings[label] =
      type === "switch" ? (text === "true" ? "on" : "off") : text && `${text} ${unit}`.trim();
  }
  return settings;
}

export const inWords = (settings) =>
  Object.entries(settings)
    .map(([label, text]) => `${label}: ${text || "default"}`)
    .join(", ");
