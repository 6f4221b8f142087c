import { $, ask } from "./shared.js";

/** Send one measurement, {name, files}, and return the upload's identifier. */
export async function send({ name, files }) {
  files = files.filter((file) => !file.name.startsWith("."));
  if (!files.length) throw new Error("There are no files directly in that folder.");
  const { upload } = await ask("POST", "uploads", { name });
  for (const [done, file] of files.entries()) {
    $("#activity").textContent = `Loading ${file.name} (${done + 1} of ${files.length})`;
    await ask("PUT", `uploads/${upload}?name=${encodeURIComponent(file.name)}`, file);
  }
  return upload;
}

export function picked(input) {
  const parts = (file) => file.webkitRelativePath.split("/");
  const all = [...input.files];
  // Otherwise choosing the same file again, after mending it, would do nothing.
  input.value = "";
  return { name: parts(all[0])[0] || "files", files: all.filter((file) => parts(file).length <= 2) };
}

export async function dropped(transfer) {
  const folders = [...transfer.items].map((i) => i.webkitGetAsEntry()).filter((e) => e?.isDirectory);
  if (!folders.length) return { name: "files", files: [...transfer.files] };
  if (transfer.files.length > 1) throw new Error("Drop one folder alone: it is one measurement.");
  const reader = folders[0].createReader();
  const files = [];
  // The browser hands over a folder in batches, the last of them empty.
  for (let batch; (batch = await new Promise((ok, fail) => reader.readEntries(ok, fail))).length; ) {
    for (const entry of batch.filter((entry) => entry.isFile)) {
      files.push(await new Promise((ok, fail) => entry.file(ok, fail)));
    }
  }
  return { name: folders[0].name, files };
}
