// The list of results, and the one that is open: its progress, its failure or its report.
import { $, ask, element, guarded, showProblem } from "./shared.js";

const POLL_MS = 200;
let entries = [];
let selected = null;
let listed = "";
let timer;

export async function refresh(select = selected) {
  selected = select;
  entries = await ask("GET", "results");
  if (!entries.some((entry) => entry.id === selected)) selected = entries[0]?.id;
  draw();
  clearTimeout(timer);
  if (entries.some((entry) => entry.status === "running")) {
    timer = setTimeout(() => refresh().catch((error) => showProblem(error.message)), POLL_MS);
  }
}

function draw() {
  $("#results").hidden = $("#result").hidden = !entries.length;
  const entry = entries.find(({ id }) => id === selected);
  if (!entry) return;
  const running = entry.status === "running";
  $("#running").hidden = !running;
  $("#stage").textContent = entry.message;
  $("progress").value = entry.fraction ?? 1;

  // Rebuilding the rest at every poll would swallow clicks.
  const state = JSON.stringify([selected, entries.map(({ id, status }) => id + status)]);
  if (state === listed) return;
  listed = state;
  $("#history").replaceChildren(...entries.map(row));
  const finished = entry.status === "ok" || entry.status === "unreliable";
  $("#finished").hidden = !finished;
  $("#failed").className = entry.status;
  $("#failed").textContent = running || finished ? "" : entry.message;
  if (finished) showReport(entry);
}

function row({ id, source, status }) {
  const when = id.replace(/(....)(..)(..)-(..)(..).*/, "$1-$2-$3 $4:$5");
  const button = element(
    "button",
    { className: status, ariaCurrent: String(id === selected), onclick: guarded(() => refresh(id)) },
    element("strong", {}, status),
    element("span", {}, source),
    element("time", {}, when),
  );
  return element("li", {}, button);
}

function showReport({ id, source, command }) {
  const name = `${source.replace(/\.[^.]*$/, "")}-hamfit`;
  const report = `results/${id}/report.html`;
  Object.assign($("#download"), { href: `results/${id}.zip`, download: `${name}.zip` });
  Object.assign($("#download-report"), { href: report, download: `${name}.html` });
  $("#open").href = report;
  $("#command").textContent = command;
  if ($("#report").getAttribute("src") !== report) $("#report").src = report;
}

function fitReportFrame() {
  const body = $("#report").contentDocument?.body;
  if (body?.offsetHeight) $("#report").style.height = `${body.offsetHeight + 4}px`;
}

$("#report").onload = () => {
  fitReportFrame();
  // The page was too short to scroll this far until the report arrived.
  if (document.activeElement === $("#results")) $("#results").scrollIntoView();
};
addEventListener("resize", fitReportFrame);

$("#cancel").onclick = guarded(() =>
  ask("POST", `results/${selected}/cancel`).finally(() => refresh()),
);
