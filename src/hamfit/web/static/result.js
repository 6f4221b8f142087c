// The open result, and one beside it: progress, failure or report, and what to do next.
import { button, h, select } from "./dom.js";
import { VERBS, forms, inputFrom, isPlannable, inWords, settingsOf } from "./draft.js";
import { describe, differing, distinctions, nameOf, timeOf } from "./results.js";
import { cancel, focusOn, followed, isActive, remove, rename, startAgain } from "./runs.js";
import { blank, go, runOf, same, state, update } from "./state.js";

const ENDINGS = {
  cancelled: "This fit was cancelled.",
  interrupted: "The server stopped before this fit had finished.",
};
// Before this share of the work, its pace says little.
const TELLING_FRACTION = 0.25;

export function openResults() {
  if (!state.open) return null;
  const runs = [state.open, state.beside].map(runOf).filter(Boolean);
  const content = runOf(state.open)
    ? [runs.length > 1 && differences(runs), h("div", { class: "panes" }, runs.map(pane))]
    : h("p", { class: "note cancelled" }, "This result is no longer in the workspace.");
  return h("section", { id: "result", tabindex: -1, "aria-label": "Result" }, content);
}

function differences(runs) {
  const settings = Object.assign({}, ...runs.map(describe));
  const facts = runs.map((run) => ({
    Data: run.source,
    ...describe(run),
    Verdict: run.status,
    ...run.headline,
  }));
  const line = (label) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, label),
      facts.map((x) => h("td", {}, x[label] || (label in settings ? "default" : "–"))),
    );
  const lines = differing(facts).map(line);
  return h(
    "table",
    {},
    h("caption", {}, lines.length ? "What differs" : "Settings and figures agree."),
    h("tbody", {}, lines),
  );
}

function pane(run) {
  const isMain = run.id === state.open;
  const isOutdated = isMain && run.form && !forms().some((form) => same(form, run.form));
  const name = h("input", {
    "aria-label": "Name of this result",
    title: "Type to rename",
    drawn: (node) => (node.defaultValue = nameOf(run)),
    onchange: ({ target }) => rename(run.id, target.value),
  });
  return h(
    "article",
    { key: run.id },
    h("header", {}, name, tools(run, isMain)),
    isOutdated && h("p", { class: "hint" }, "The settings have changed since this result."),
    isActive(run) ? progress(run) : outcome(run),
  );
}

function tools(run, isMain) {
  const others = state.runs.filter(({ id }) => id !== run.id);
  const distinct = distinctions();
  const choices = others.map((x) => [
    x.id,
    [nameOf(x), inWords(distinct.get(x.id)), timeOf(x)].filter(Boolean).join(" · "),
  ]);
  const isAsked = state.deleting === run.id;
  return h(
    "div",
    { class: "buttons" },
    isMain &&
      others.length > 0 &&
      select(
        [["", state.beside ? "Alone" : "Side by side with…"], ...choices],
        state.beside ?? "",
        (id) => go({ beside: id || null }),
        {
          "aria-label": "Side by side with",
        },
      ),
    button(
      isAsked ? "Delete for good" : "Delete",
      () => (isAsked ? remove(run.id) : update({ deleting: run.id })),
      {
        class: isAsked && "danger",
        title: "The copy of its data goes too, unless another result uses it",
        onblur: () => queueMicrotask(() => state.deleting && update({ deleting: null })),
      },
    ),
  );
}

function duration(seconds) {
  const whole = Math.round(seconds);
  return whole < 120 ? `${whole} s` : `${Math.round(whole / 60)} min`;
}

/** The fit's own forecast, or what the same task on these data last took, or its pace so far. */
function expectedSeconds({ expected, form, seconds, fraction }) {
  const isAlike = (x) =>
    x.has_report && x.form?.verb === form.verb && same(x.form.inputs, form.inputs);
  const guesses = [
    expected,
    state.runs.find(isAlike)?.seconds,
    fraction >= TELLING_FRACTION && seconds / fraction,
  ];
  return guesses.find((guess) => guess > seconds);
}

function progress(run) {
  const ahead = state.runs.filter((x) => isActive(x) && x.id < run.id).length;
  const expected = expectedSeconds(run);
  const isQueued = run.status === "queued";
  const time = `${duration(run.seconds)} so far${expected ? `, of about ${duration(expected)}` : ""}`;
  return h(
    "div",
    { class: "note running", key: "progress" },
    h("p", { role: "status" }, isQueued ? `Waiting in the queue, behind ${ahead}.` : run.stage),
    h("progress", { max: 1, value: run.fraction ?? 0, "aria-label": "Progress" }),
    h("p", { class: "hint" }, !isQueued && time, run.forecast && `. ${run.forecast}`),
    button("Cancel", () => cancel(run.id)),
  );
}

function outcome(run) {
  const isResult = run.status === "ok" || run.status === "unreliable";
  const message =
    ENDINGS[run.status] ?? `${run.message}${isResult ? " Its report is missing." : ""}`;
  const canRepeat = run.form && !run.has_report && run.status !== "error";
  const next = [
    advice(run),
    canRepeat && button("Run it again", () => startAgain(run.form)),
    run.status === "error" &&
      button("Change the settings", () => focusOn("form [aria-invalid]", "#start")),
    ...sequels(run),
  ];
  return [
    !run.has_report && h("p", { class: `note ${run.status}`, role: "alert" }, message),
    h("div", { class: "buttons next" }, next),
    run.has_report && report(run),
  ];
}

function advice({ form, remedies = [], remarks = [] }) {
  const all = remedies.length ? remedies : remarks.flatMap(({ offers }) => offers);
  const distinct = all.filter((one, n) => all.findIndex((other) => same(one, other)) === n);
  return (form ? distinct : []).map((remedy) => {
    const after = followed(form, remedy);
    const [old, now] = [form, after].map(settingsOf);
    const change = inWords(Object.fromEntries(differing([old, now]).map((x) => [x, now[x]])));
    return (
      change && button(`Run again with ${change}`, () => startAgain(after), { class: "advice" })
    );
  });
}

/** What a result can be the input of. */
function sequels(run) {
  const leadsTo = (label, draft) => {
    const take = () => {
      go({ draft, open: null, beside: null });
      focusOn("#start");
    };
    return [button(label, take)];
  };
  if (isPlannable(run))
    return leadsTo(VERBS.plan.task, { ...blank("plan"), inputs: [inputFrom(run)] });
  if (!run.has_report || run.form?.verb !== "simulate") return [];
  const { terms } = state.catalogue.model;
  const unknown = terms
    .filter(({ name }) => name in run.form.model)
    .map(({ name }) => [name, "shared"]);
  const { J, n_sites, ...model } = { ...run.form.model, ...Object.fromEntries(unknown) };
  const { max_bias, ...options } = run.form.options;
  return leadsTo("Use these spectra as data", {
    verb: "fit",
    inputs: [`results/${run.id}/spectra.csv`],
    options,
    model,
  });
}

function report(run) {
  const address = `results/${run.id}/report.html`;
  const words = [
    nameOf(run).replace(/\.\w+$/, ""),
    ...Object.entries(distinctions().get(run.id)).flat(),
  ];
  const stem = `${words
    .join("-")
    .replace(/[^\p{L}\p{N}.]+/gu, "-")
    .slice(0, 80)}-${run.id.slice(0, 18)}`;
  return [
    h(
      "div",
      { class: "buttons" },
      h("a", { href: `results/${run.id}.zip`, download: `${stem}.zip` }, "Download all (zip)"),
      h("a", { href: address, download: `${stem}.html` }, "Download the report"),
      h("a", { href: address, target: "_blank" }, "Open in a new tab"),
      run.seconds > 0 && h("span", { class: "hint" }, `It took ${duration(run.seconds)}.`),
    ),
    h("details", {}, h("summary", {}, "The command that repeats it"), h("pre", {}, run.command)),
    // A frame of its own for each result: changing a frame's address would add a step to Back.
    h("iframe", {
      src: address,
      title: `Report on ${nameOf(run)}`,
      sandbox: "allow-same-origin",
      onload: adopt,
    }),
  ];
}

/** The frame grows with its report, and leaves files that are dragged over it to the page. */
function adopt({ target: frame }) {
  const body = frame.contentDocument?.body;
  if (!body) return;
  const fit = () => (frame.style.height = `${body.offsetHeight + 4}px`);
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(body);
  for (const name of ["ondragover", "ondragleave", "ondrop"])
    frame.contentDocument[name] = document[name];
}
