// Draws the page from the state, whenever that changes.
import { button, h, render } from "./dom.js";
import { SIDES, readsFiles, setSide, side } from "./draft.js";
import { measurements } from "./measurement.js";
import { readSoon } from "./readings.js";
import { openResults } from "./result.js";
import { results } from "./results.js";
import { refresh } from "./runs.js";
import { ask } from "./server.js";
import { settings } from "./settings.js";
import { followAddress, listen, state, update } from "./state.js";
import { dropped } from "./upload.js";

function page() {
  const hasData = readsFiles(state.draft.verb);
  const tab = ([name, { title }]) =>
    button(title, () => name === side() || setSide(name), {
      "aria-pressed": String(name === side()),
    });
  return [
    h(
      "header",
      {},
      h("h1", {}, "hamfit"),
      h("div", { class: "sides" }, Object.entries(SIDES).map(tab)),
    ),
    h(
      "div",
      { id: "alerts", role: "alert" },
      state.offline && offline(),
      state.problem && problem(),
    ),
    h(
      "main",
      { class: (state.beside || !hasData) && "wide" },
      hasData && measurements(),
      settings(),
      results(),
      openResults(),
    ),
  ];
}

const offline = () =>
  h(
    "p",
    { class: "note unreliable" },
    "The server does not answer. The page carries on as soon as it does. If it was stopped, run: ",
    h("code", {}, state.catalogue.restart),
  );

const problem = () =>
  h(
    "p",
    { class: "note error" },
    state.problem,
    " ",
    button("Close", () => update({ problem: "" })),
  );

// While a button is held down nothing is redrawn, so that it cannot move from under the click.
let isHeld = false;
const draw = () => isHeld || render(document.body, page());
addEventListener(
  "pointerdown",
  ({ target, button }) => (isHeld = !button && Boolean(target.closest("button, a, summary"))),
);
for (const name of ["click", "pointercancel", "blur"])
  addEventListener(name, release, name === "click");
addEventListener("pointerup", () => setTimeout(release));

function release() {
  if (!isHeld) return;
  isHeld = false;
  draw();
}

// A double click is one press, whatever has come to lie under its second half. Only the small
// buttons of a site are meant to be pressed in quick succession.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button") || event.target.closest(".site"))
      return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

function dragged(event, dropping) {
  event.preventDefault();
  if (dropping !== state.dropping) update({ dropping });
}
document.ondragover = (event) => dragged(event, true);
document.ondragleave = (event) => dragged(event, false);
document.ondrop = (event) => {
  dragged(event, false);
  dropped(event.dataTransfer);
};

[state.catalogue] = await Promise.all([ask("catalogue"), refresh()]);
listen(draw);
listen(readSoon);
addEventListener("popstate", followAddress);
followAddress();
document.getElementById("result")?.scrollIntoView();
