// The list of results, each with what sets it apart and its headline number.
import { button, h } from "./dom.js";
import { VERBS, inWords, settingsOf } from "./draft.js";
import { show } from "./runs.js";
import { state } from "./state.js";

export const nameOf = ({ name, source }) => name || source;
export const timeOf = ({ id }) => id.replace(/(....)(..)(..)-(..)(..)(..).*/, "$1-$2-$3 $4:$5:$6");

export const describe = ({ form }) =>
  form ? { Task: VERBS[form.verb].task ?? "", ...settingsOf(form) } : {};

/** The labels whose values are not the same in all. */
export function differing(descriptions) {
  const labels = new Set(descriptions.flatMap(Object.keys));
  return [...labels].filter((label) => new Set(descriptions.map((each) => each[label])).size > 1);
}

/** For each run, the settings in which the runs of its data differ; for a lone run, all. */
export function distinctions() {
  const found = new Map();
  const bySource = new Map();
  for (const run of state.runs)
    bySource.set(run.source, [...(bySource.get(run.source) ?? []), run]);
  for (const runs of bySource.values()) {
    const descriptions = runs.map(describe);
    const varied = differing(descriptions);
    runs.forEach(({ id }, n) => {
      const tells = ([label, text]) =>
        text && text !== "Fit" && (!varied.length || varied.includes(label));
      found.set(id, Object.fromEntries(Object.entries(descriptions[n]).filter(tells)));
    });
  }
  return found;
}

export function results() {
  const distinct = distinctions();
  return h(
    "nav",
    { id: "results", tabindex: -1, "aria-label": "Results" },
    h("h2", {}, "Results"),
    state.runs.length
      ? h(
          "ul",
          {},
          state.runs.map((run) => row(run, distinct.get(run.id))),
        )
      : h(
          "p",
          { class: "hint" },
          "Each fit is listed here, and can be opened, changed and fitted again.",
        ),
  );
}

function row(run, { Task, ...settings }) {
  const headline = Object.entries(run.headline ?? {})
    .filter(([label, value]) => /\d/.test(value) || !(label in describe(run)))
    .slice(0, 3);
  const content = [
    h("span", { class: "name" }, nameOf(run)),
    h("strong", {}, run.status),
    h("span", { class: "differs" }, [Task, inWords(settings)].filter(Boolean).join(", ")),
    headline.map(([label, value]) => h("span", { class: "figure" }, `${label} ${value}`)),
    h("time", {}, timeOf(run)),
  ];
  const isOpen = run.id === state.open || run.id === state.beside;
  const properties = { class: run.status, "aria-current": String(isOpen) };
  return h(
    "li",
    { key: run.id },
    button(content, () => show(run.id), properties),
  );
}
