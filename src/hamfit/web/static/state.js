// The page's one state. All that the user chose is in the address, and the rest comes from the
// server, so Back, a reload and a second tab show the same.

export const blank = (verb = "fit") => ({ verb, inputs: [], options: {}, model: {} });

export const state = {
  // In the address.
  draft: blank(),
  open: null,
  beside: null,
  // From the server.
  catalogue: null,
  runs: [],
  readings: {},
  refusals: [],
  offline: false,
  // Passing.
  edited: false,
  activity: "",
  problem: "",
  starting: false,
  dropping: false,
  drag: null,
  deleting: null,
};

const listeners = [];
export const listen = (listener) => listeners.push(listener);

export function update(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
}

export const runOf = (id) => state.runs.find((run) => run.id === id);

/** Equal as JSON, whatever the order of the keys. */
export const same = (one, other) => canonical(one) === canonical(other);
const canonical = (value) =>
  JSON.stringify(value, (_, x) =>
    x?.constructor === Object ? Object.fromEntries(Object.entries(x).sort()) : x,
  );

const ARRIVAL = { edited: false, refusals: [], problem: "", deleting: null };

/** A step that Back undoes. */
export function go(changes) {
  update({ ...ARRIVAL, ...changes });
  if (address() !== location.hash) history.pushState(null, "", address());
}

/** A change to the draft, which Back steps over. */
export function edit(changes, others) {
  update({ draft: { ...state.draft, ...changes }, edited: true, ...others });
  history.replaceState(null, "", address());
}

function address() {
  const { draft, open, beside } = state;
  const parts = new URLSearchParams();
  if (open) parts.set("result", open);
  if (beside) parts.set("beside", beside);
  if (!same(draft, runOf(open)?.form ?? blank())) parts.set("draft", JSON.stringify(draft));
  return `#${parts}`;
}

export function followAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const open = parts.get("result");
  const draft = parsed(parts.get("draft")) ?? runOf(open)?.form ?? blank();
  update({ ...ARRIVAL, draft, open, beside: parts.get("beside") });
}

/** An address may have been cut short as it was copied. */
function parsed(text) {
  try {
    const { verb, inputs, options, model } = JSON.parse(text);
    const draft = { verb, inputs: [...inputs], options: { ...options }, model: { ...model } };
    return verb in state.catalogue.verbs ? draft : null;
  } catch {
    return null;
  }
}

/** An event handler whose failure is shown on the page. */
export const guarded =
  (handler) =>
  async (...values) => {
    try {
      await handler(...values);
    } catch (error) {
      update({ problem: error.message, activity: "" });
    }
  };
