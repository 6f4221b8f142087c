import { axis, curve, image } from "./plots.js";
import { refresh } from "./results.js";
import { $, ask, element, guarded } from "./shared.js";
import { SiteStack } from "./sites.js";
import { dropped, picked, send } from "./upload.js";

let upload = null;
let stack = null;
let previews = 0;

const verb = () => $("[name=verb]:checked").value;
const form = () => $(`form[data-verb=${verb()}]`);
const choices = () => ({ verb: verb(), upload, ...Object.fromEntries(new FormData(form())) });

async function open(identifier) {
  const names = await ask("GET", `uploads/${identifier}`);
  upload = identifier;
  stack = null;
  for (const each of document.forms) each.reset();
  showRegime();
  for (const select of document.querySelectorAll("select.uploaded")) {
    select.replaceChildren(new Option("None", ""), ...names.map((name) => new Option(name, name)));
  }
  $("[name=model]").value = names.find((name) => /\.toml$/i.test(name)) ?? "";
  await preview();
}

async function preview() {
  const turn = ++previews;
  $("#activity").textContent = "Reading";
  const shown = await ask("POST", "preview", choices()).catch((error) => error);
  if (turn !== previews) return;
  $("#activity").textContent = "";
  $("#measurement").hidden = false;
  const failed = shown instanceof Error;
  $("#preview").hidden = form().querySelector(".primary").disabled = failed;
  if (failed) {
    // The remedy is often one of the reading options.
    for (const details of form().querySelectorAll("details")) details.open = true;
    throw shown;
  }
  $("#name").textContent = shown.name;
  $("#description").textContent = shown.description;
  $("#warnings").replaceChildren(...shown.warnings.map((text) => element("li", {}, text)));
  const stacked = verb() === "fit" && shown.curves;
  stack = stacked ? new SiteStack(shown, form().elements.max_bias, stack) : null;
  if (stack) {
    for (const name of ["temperature", "modulation"]) {
      form().elements[name].placeholder = shown[name] ? `${shown[name]}, from the file` : "not stated";
    }
    $("#plot").replaceChildren(stack.node);
  } else if (shown.image) {
    $("#plot").replaceChildren(image(shown.image));
  } else {
    const line = element("div", { className: "curves" }, curve(shown.x, shown.curves[0]));
    $("#plot").replaceChildren(line, axis(shown.x, shown.x_label));
  }
}

/** A field of another regime is hidden and disabled, so that its value is not sent. */
function showRegime() {
  for (const label of document.querySelectorAll("[data-regime]")) {
    const other = label.dataset.regime !== ($("[name=regime]").value || "single");
    label.hidden = label.control.disabled = other;
  }
}
$("[name=regime]").onchange = showRegime;

$("#verbs").onchange = guarded(async () => {
  for (const node of document.querySelectorAll("[data-verb]")) {
    node.hidden = node.dataset.verb !== verb();
  }
  // A file dropped under the wrong heading is tried again; one that was read is put away.
  if (upload && $("#preview").hidden) return preview();
  upload = null;
  previews++;
  $("#measurement").hidden = true;
});

for (const kind of ["files", "folder"]) {
  $(`#choose-${kind}`).onclick = () => $(`#${kind}`).click();
  $(`#${kind}`).onchange = guarded(async ({ target }) => {
    if (target.files.length) await open(await send(picked(target)));
  });
}
$("#example").onclick = guarded(async () => open((await ask("POST", `examples/${verb()}`)).upload));

document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = guarded(async (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (event.dataTransfer.files.length) await open(await send(await dropped(event.dataTransfer)));
});

for (const each of document.forms) {
  each.onchange = guarded(({ target }) => {
    if (target.closest("fieldset") || $("#preview").hidden) return preview();
  });
  each.onsubmit = guarded(async (event) => {
    event.preventDefault();
    const { id } = await ask("POST", "results", { ...choices(), ...stack?.choices });
    await refresh(id);
    $("#results").focus();
  });
}

guarded(() => refresh())();
