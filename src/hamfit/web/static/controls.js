// A control for any declared option, with the messages that are about it.
import { button, h, select, textbox } from "./dom.js";
import { folderOf, formOf, forms, inWords, setOptions, settingsOf } from "./draft.js";
import { runOf, same, state } from "./state.js";
import { onChosen, send } from "./upload.js";

/** Why the draft was refused, failed or cannot be read. A cause goes with the advice after it. */
export function faults() {
  const run = runOf(state.open);
  const failed =
    run?.status === "error" && forms().some((form) => same(form, run.form)) ? run.remarks : [];
  const unread = formOf().inputs.flatMap((input) => state.readings[input]?.refusal?.remarks ?? []);
  const remarks = [state.refusals, unread, failed ?? []].find((each) => each.length) ?? [];
  return remarks.reduce((joined, remark) => {
    const cause = joined.at(-1)?.options.length === 0 ? `${joined.pop().text} ` : "";
    return [...joined, { ...remark, text: cause + remark.text }];
  }, []);
}

export const faultsOf = (name) => faults().filter(({ options }) => options.includes(name));

/** A button for each change that these remarks offer. */
export const offers = (remarks) =>
  remarks
    .flatMap((remark) => remark.offers)
    .map((options) =>
      button(inWords(settingsOf({ verb: state.draft.verb, options })), () => setOptions(options)),
    );

/** A label, its control, and below them what is wrong or else a hint. */
export function field(id, label, control, { hint = "", wrong = [] } = {}) {
  const note = wrong.length ? wrong.map(({ text }) => text).join(" ") : hint;
  const invalid = wrong.length > 0 && "true";
  return h(
    "div",
    { class: "field", key: id },
    h("label", { for: id }, label),
    control({ id, "aria-invalid": invalid, "aria-describedby": note && `${id}-note` }),
    note && h("small", { id: `${id}-note`, class: invalid && "fault" }, note),
  );
}

export function optionField(option, id = `option-${option.name}`, value, change) {
  const { name, label, unit, help, type } = option;
  value ??= state.draft.options[name] ?? "";
  change ??= (typed) => setOptions({ [name]: typed });
  const control = (properties) => CONTROLS[type](option, value, change, { name, ...properties });
  return field(id, unit ? `${label}, ${unit}` : label, control, {
    hint: help,
    wrong: faultsOf(name),
  });
}

function typed({ name, default: usual, required }, value, change, properties) {
  const stated = state.readings[formOf().inputs[0]]?.shown?.[name];
  const placeholder = stated ? `${stated}, from the file` : (usual ?? (required && "needed"));
  return textbox(value, change, { placeholder, ...properties });
}

const CONTROLS = {
  text: typed,
  number: typed,
  switch: (_, value, change, properties) =>
    h("input", {
      type: "checkbox",
      checked: value === "true",
      onchange: ({ target }) => change(target.checked ? "true" : ""),
      ...properties,
    }),
  choice({ choices, default: usual }, value, change, properties) {
    const all = usual ? choices : [["", "Not stated"], ...choices];
    return select(all, value || usual || "", (x) => change(x === usual ? "" : x), properties);
  },
  file({ label, repeated }, value, change, properties) {
    const picked = [value || []].flat();
    const files = [...new Set([...picked, ...companions()])].map((x) => [x, x.split("/").at(-1)]);
    const load = async (chosen) => {
      const { references } = await send(chosen);
      change(repeated ? references : references[0]);
    };
    const list = repeated
      ? checkboxes(files, picked, change, { "aria-label": label, ...properties })
      : select([["", "None"], ...files], value, change, properties);
    const browse = { multiple: repeated, "aria-label": `Choose a file: ${label}` };
    return h("div", { class: "pair" }, list, fileButton("Choose…", onChosen(load), browse));
  },
};

/** The files that were dropped together, any of which may be a reference or a frame. */
function companions() {
  return formOf().inputs.flatMap((input) => {
    const files = state.readings[input]?.files ?? [];
    return files.length > 1 ? files.map((name) => `${folderOf(input)}/${name}`) : [];
  });
}

function checkboxes(choices, picked, change, properties) {
  const box = ([value, label]) => {
    const onchange = ({ target }) =>
      change(target.checked ? [...picked, value] : picked.filter((x) => x !== value));
    return h(
      "label",
      { key: value },
      h("input", { type: "checkbox", checked: picked.includes(value), onchange }),
      label,
    );
  };
  return h(
    "div",
    { role: "group", class: "boxes", tabindex: -1, ...properties },
    choices.length ? choices.map(box) : "None",
  );
}

export function fileButton(label, onchange, { "aria-label": name, ...properties } = {}) {
  return [
    button(label, ({ target }) => target.nextSibling.click(), { "aria-label": name }),
    h("input", { type: "file", hidden: true, onchange, ...properties }),
  ];
}
