// Starts fits, follows them, and changes their records.
import { advised } from "./arrangement.js";
import { changed, formOf } from "./draft.js";
import { readNow } from "./readings.js";
import { ask } from "./server.js";
import { go, guarded, runOf, same, state, update } from "./state.js";

const POLL_MS = { busy: 400, idle: 2000 };
let timer;
let asked = 0;

export const isActive = ({ status }) => status === "queued" || status === "running";

/** Goes on by itself, also through a lost connection, and sees what other tabs do. */
export async function refresh() {
  const turn = ++asked;
  const runs = await ask("results").catch(() => null);
  if (turn !== asked) return;
  if (!runs) update({ offline: true });
  else if (state.offline || !same(runs, state.runs)) update({ runs, offline: false });
  clearTimeout(timer);
  timer = setTimeout(refresh, state.runs.some(isActive) ? POLL_MS.busy : POLL_MS.idle);
}

export function show(id) {
  go({ open: id, beside: null, draft: runOf(id)?.form ?? { ...state.draft, inputs: [] } });
  document.getElementById("result")?.scrollIntoView();
}

/** A series is one fit, and otherwise each measurement is. */
export const start = guarded(async () => {
  if (state.starting) return;
  update({ starting: true, problem: "", refusals: [] });
  try {
    await readNow();
    const form = formOf();
    const apart = form.verb !== "joint" && form.inputs.length > 1;
    const ids = [];
    for (const inputs of apart ? form.inputs.map((input) => [input]) : [form.inputs]) {
      ids.push(await ask("results", { ...form, inputs }));
    }
    await refresh();
    go({ open: ids[0], beside: null });
    focusOn("#result");
  } catch (error) {
    if (!error.remarks) throw error;
    update({ refusals: error.remarks });
    focusOn("form [aria-invalid], #refusals");
  } finally {
    update({ starting: false });
  }
});

export function focusOn(selector) {
  const node = document.querySelector(selector);
  node?.focus({ preventScroll: true });
  node?.scrollIntoView({ block: selector === "#result" ? "start" : "center" });
}

/** The form of a fit, with a piece of advice carried out. */
export function followed(form, { model = {}, ...changes }) {
  const emptied = (values) =>
    Object.fromEntries(Object.entries(values).map(([name, text]) => [name, text || null]));
  const sites = "order" in changes || "skip_sites" in changes ? advised(form.options, changes) : {};
  return {
    ...form,
    options: changed(form.options, emptied({ ...changes, ...sites })),
    model: changed(form.model, emptied(model)),
  };
}

export function startAgain(form) {
  go({ draft: form });
  return start();
}

const change = guarded(async (id, action, body = {}) => {
  await ask(`results/${id}/${action}`, body);
  await refresh();
});

export const rename = (id, name) => change(id, "rename", { name });

export async function cancel(id) {
  await change(id, "cancel");
  focusOn("#result");
}

export async function remove(id) {
  await change(id, "delete");
  if (runOf(id)) return;
  go({ open: state.open === id ? state.beside : state.open, beside: null });
  focusOn("#results");
}
