// From files that were dropped or chosen to the draft.
import { optionsOf, replaceInput, setInputs, setSide, side } from "./draft.js";
import { ask } from "./server.js";
import { edit, guarded, state, update } from "./state.js";

const isModel = ({ name }) => /\.toml$/i.test(name);

/** Send files as one upload, and return its reference and theirs. */
export async function send(files, name = sharedName(files)) {
  const folder = await ask("uploads", { name });
  const references = [];
  for (const [done, file] of files.entries()) {
    update({ activity: `Loading ${file.name} (${done + 1} of ${files.length})`, problem: "" });
    references.push(await ask(`${folder}?name=${encodeURIComponent(file.name)}`, file, "PUT"));
  }
  update({ activity: "" });
  return { folder, references };
}

function sharedName(files) {
  const [first] = files.map(({ name }) => name).sort();
  return first.slice(0, 60) + (files.length > 1 ? ` and ${files.length - 1} more` : "");
}

/** Each batch, {name, files}, is a folder or else has no name. A model file sets the controls. */
async function receive(batches) {
  const isSeries = state.draft.verb === "joint";
  const visible = batches.map(({ name, files }) => ({
    name,
    files: files.filter((x) => x.name[0] !== "."),
  }));
  const model = visible.flatMap(({ files }) => files).find(isModel);
  const inputs = [];
  for (const { name, files } of visible) {
    const data = files.filter((file) => !isModel(file));
    if (!data.length) continue;
    const { folder, references } = await send(data, name);
    inputs.push(...(isSeries && !name ? references : [folder]));
  }
  if (!model && !inputs.length) throw new Error("There are no files directly in that folder.");
  if (model && side() !== "spectra") setSide("spectra");
  if (inputs.length) isSeries ? replaceInput(state.draft.inputs.length, inputs) : setInputs(inputs);
  scrollTo(0, 0);
  if (model) await loadModel(model);
}

export async function loadModel(file) {
  const { folder } = await send([file]);
  const whole = await ask("model/read", { reference: folder });
  const { field, ...model } = whole;
  // A task with no control for the field keeps it in the model.
  const hasControl = field && optionsOf(state.draft.verb).some(({ name }) => name === "field");
  const options = { ...state.draft.options, field };
  edit(hasControl ? { model, options } : { model: whole }, { refusals: [] });
}

/** An event handler for a file input. */
export const onChosen = (use) =>
  guarded(({ target }) => {
    const files = [...target.files];
    // Otherwise choosing the same file again, after mending it, would do nothing.
    target.value = "";
    return files.length && use(files);
  });

export const chosen = onChosen((files) => {
  const parts = (file) => file.webkitRelativePath.split("/");
  const name = parts(files[0])[0] || undefined;
  return receive([{ name, files: files.filter((file) => parts(file).length <= 2) }]);
});

export const dropped = guarded(async (transfer) => {
  const items = [...transfer.items].filter(({ kind }) => kind === "file");
  const entries = items.map((item) => item.webkitGetAsEntry());
  const files = items.filter((_, n) => !entries[n]?.isDirectory).map((item) => item.getAsFile());
  const folders = await Promise.all(entries.filter((entry) => entry?.isDirectory).map(listed));
  if (items.length) await receive([...folders, { files }]);
});

async function listed(folder) {
  const reader = folder.createReader();
  const next = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  const files = [];
  // The browser hands over a folder in batches, the last of them empty.
  for (let batch = await next(); batch.length; batch = await next()) {
    for (const entry of batch.filter(({ isFile }) => isFile)) {
      files.push(await new Promise((resolve, reject) => entry.file(resolve, reject)));
    }
  }
  return { name: folder.name, files };
}
