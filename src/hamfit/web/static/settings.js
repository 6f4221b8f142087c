// The form: the task, the button that starts it, and a control for each option.
import { faults, faultsOf, field, optionField } from "./controls.js";
import { h, select } from "./dom.js";
import {
  VERBS,
  applies,
  forms,
  groupsOf,
  hasModel,
  inputFrom,
  isPlannable,
  isSet,
  plannedRun,
  setVerb,
  side,
} from "./draft.js";
import { modelControls, modelFileButtons } from "./model.js";
import { nameOf, timeOf } from "./results.js";
import { start } from "./runs.js";
import { edit, state } from "./state.js";

// The model's own controls stand for these.
const IN_THE_MODEL = ["bonds", "model", "couplings"];
const READING = "How the files are read";

export function settings() {
  const { verb } = state.draft;
  const tasks = Object.entries(VERBS).filter(([, x]) => x.side === side() && x.task);
  const times = forms().length > 1 ? ` (${forms().length} measurements)` : "";
  const groups = groupsOf(verb).filter(
    ({ role }) => role !== "series" && (role !== "model" || hasModel()),
  );
  const onsubmit = (event) => {
    event.preventDefault();
    start();
  };
  return h(
    "form",
    { id: "settings", "aria-label": "Settings", onsubmit },
    // Nothing above the button changes size, so it stays where the user aims.
    h(
      "div",
      { class: "start" },
      tasks.length > 0 &&
        field("task", "Task", (x) =>
          select(
            tasks.map(([name, { task }]) => [name, task]),
            verb,
            setVerb,
            x,
          ),
        ),
      h(
        "button",
        { id: "start", class: "primary", "aria-busy": String(state.starting) },
        VERBS[verb].action + times,
      ),
    ),
    refusals(),
    verb === "plan" && planStart(),
    groups.map(fieldset),
    folded(
      "More settings",
      groups.filter(({ role }) => role !== "reading"),
    ),
    folded(
      READING,
      groups.filter(({ role }) => role === "reading"),
    ),
  );
}

const offered = ({ options }) =>
  options.filter((x) => applies(x) && !IN_THE_MODEL.includes(x.name));

function planStart() {
  const choices = state.runs
    .filter(isPlannable)
    .map((run) => [inputFrom(run), `${nameOf(run)} · ${timeOf(run)}`]);
  const all = [["", "A model, before anything is measured"], ...choices];
  const change = (input) => edit({ inputs: input ? [input] : [] }, { refusals: [] });
  const control = (properties) =>
    select(all, plannedRun() ? state.draft.inputs[0] : "", change, properties);
  return h("fieldset", { key: "start" }, field("plan-start", "Start from", control));
}

/** Those that have no control to stand beside. */
function refusals() {
  const shown = [
    "model",
    ...groupsOf(state.draft.verb)
      .flatMap(offered)
      .map(({ name }) => name),
  ];
  const homeless = faults().filter(({ options }) => !options.some((name) => shown.includes(name)));
  const text = state.refusals.length ? homeless.map((remark) => remark.text).join(" ") : "";
  return text && h("p", { id: "refusals", class: "note error", role: "alert", tabindex: -1 }, text);
}

function fieldset(group) {
  const fields = offered(group)
    .filter((x) => !x.advanced)
    .map((x) => optionField(x));
  const content = group.role === "model" ? [modelControls(), fields, modelFileButtons()] : fields;
  const key = `${side()} ${group.title}`;
  const title = group.title === READING ? "Data" : group.title;
  return content.length > 0 && h("fieldset", { key }, h("legend", {}, title), content);
}

/** Opens by itself for a fault, and is closed again for new data. */
function folded(title, groups) {
  const options = groups.flatMap(offered).filter(({ advanced }) => advanced);
  const set = options.filter(({ name }) => isSet(state.draft.options[name]));
  const drawn = (node) => (node.open ||= options.some(({ name }) => faultsOf(name).length));
  const inUse = set.length > 0 && h("small", {}, set.map(({ label }) => label).join(", "));
  return (
    options.length > 0 &&
    h(
      "details",
      { key: `${title} ${state.draft.inputs}`, drawn },
      h("summary", {}, title, inUse),
      options.map((option) => optionField(option)),
    )
  );
}
