// Keeps `state.readings`, what the server made of each input, in step with the draft.
import { carriedOver } from "./arrangement.js";
import { SIDES, formOf, optionsOf, readsFiles, setOptions, side } from "./draft.js";
import { Offline, ask } from "./server.js";
import { same, state, update } from "./state.js";

const PAUSE_IN_TYPING_MS = 300;
const underway = new Map();
let timer;

/** The sites are shown as they were read, and arranged on the page. */
function requestFor(input) {
  const { verb, options } = formOf();
  const matters = ({ name, role, type }) =>
    name in options && name !== "order" && (role === "reading" || type === "file");
  const reading = optionsOf(verb)
    .filter(matters)
    .map(({ name }) => [name, options[name]]);
  return { verb: SIDES[side()].verb, inputs: [input], options: Object.fromEntries(reading) };
}

export const isStale = (input) => !same(state.readings[input]?.request, requestFor(input));

const unread = () => (readsFiles(state.draft.verb) ? state.draft.inputs.filter(isStale) : []);

export function readSoon() {
  if (timer || state.offline || !unread().length) return;
  timer = setTimeout(readInPassing, state.edited ? PAUSE_IN_TYPING_MS : 0);
}

async function readInPassing() {
  // A lost connection is shown by itself, and its return is a change that leads here again.
  await readNow().catch(() => {});
  timer = null;
  readSoon();
}

export const readNow = () => Promise.all(unread().map(read));

function read(input) {
  const request = requestFor(input);
  const key = JSON.stringify(request);
  const forget = () => underway.delete(key);
  if (!underway.has(key)) underway.set(key, fetched(input, request).finally(forget));
  return underway.get(key);
}

async function fetched(input, request) {
  const before = state.readings[input];
  const reading = { ...before, request, refusal: null };
  try {
    Object.assign(reading, await ask("contents", { reference: input }));
    reading.shown = await ask("preview", request);
  } catch (error) {
    if (error instanceof Offline) {
      update({ offline: true });
      throw error;
    }
    reading.refusal = error;
  }
  if (!same(request, requestFor(input))) return;
  update({ readings: { ...state.readings, [input]: reading } });
  if (state.edited && same(state.draft.inputs, [input]))
    keepArrangement(before?.shown, reading.shown);
}

function keepArrangement(before, after) {
  if (!before?.labels || !after?.labels || same(namesOf(before), namesOf(after))) return;
  setOptions(carriedOver(state.draft.options, namesOf(before), namesOf(after)));
}

/** A different name for each site, which is its own for as long as its label is. */
function namesOf({ curves = [], labels }) {
  const all = curves.map((_, row) => labels[row] ?? "");
  return all.map((label, row) => `${all.slice(0, row).filter((x) => x === label).length} ${label}`);
}
