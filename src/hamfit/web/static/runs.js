// Starts fits, follows them, and changes their records.
import { changed, folderOf, forms, setInputs } from "./draft.js";
import { readNow } from "./readings.js";
import { ask } from "./server.js";
import { go, guarded, runOf, same, state, update } from "./state.js";

const POLL_MS = { busy: 200, idle: 2000 };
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

export const start = guarded(async () => {
  if (state.starting) return;
  update({ starting: true, problem: "", refusals: [] });
  try {
    await readNow();
    const ids = [];
    for (const form of forms()) ids.push(await ask("results", form));
    await refresh();
    go({ open: ids[0], beside: null });
    focusOn("#result");
  } catch (error) {
    if (!error.remarks) throw error;
    update({ refusals: error.remarks });
    focusOn("#refusals", "form [aria-invalid]", "[aria-invalid]");
  } finally {
    update({ starting: false });
  }
});

/** Move to the first of these that is on the page. */
export function focusOn(...selectors) {
  const node = selectors.map((selector) => document.querySelector(selector)).find(Boolean);
  node?.focus({ preventScroll: true });
  node?.scrollIntoView({ block: node.id === "result" ? "start" : "center" });
}

/** The form of a fit, with a piece of advice carried out. */
export function followed(form, { model = {}, ...changes }) {
  const emptied = (values) =>
    Object.fromEntries(Object.entries(values).map(([name, text]) => [name, text || null]));
  return {
    ...form,
    options: changed(form.options, emptied(changes)),
    model: changed(form.model, emptied(model)),
  };
}

export function startAgain(form) {
  go({ draft: form });
  return start();
}

async function change(id, action, body = {}) {
  const answer = await ask(`results/${id}/${action}`, body);
  await refresh();
  return answer;
}

export const rename = guarded((id, name) => change(id, "rename", { name }));

export const cancel = guarded(async (id) => {
  await change(id, "cancel");
  focusOn("#result");
});

/** The server deletes the files that no other result has, so the draft lets go of them. */
export const remove = guarded(async (id) => {
  const gone = await change(id, "delete");
  const left = state.draft.inputs.filter((input) => !gone.includes(folderOf(input)));
  if (left.length < state.draft.inputs.length) setInputs(left);
  else go({ open: state.open === id ? state.beside : state.open, beside: null });
  focusOn("#results");
});
