// The server does all the work, and draws. Whenever the state changes, this asks it and shows the answers.

import { $, showControls, write } from "./controls.js";
import { showChart } from "./pointer.js";
import { state } from "./state.js";

const asker = { tab: crypto.randomUUID(), turn: 0 };
/** The server's answer about the controls in the present state. It comes at once, long before any result. */
let form = null;
/** The settings of the result on show. */
let shown = null;

async function ask(path, question) {
  const request = { method: "POST", body: JSON.stringify(question), keepalive: path === "stop" };
  const reply = await fetch(path, request).catch(() => {
    throw new Error("The server has stopped. Run `stampede explore` again, and reload this page.");
  });
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.message);
  return answer;
}

// The server cancels whatever this tab has asked before.
async function update() {
  const mine = { ...asker, turn: ++asker.turn };
  const isLatest = () => mine.turn === asker.turn;
  const isBusy = () => isLatest() && document.body.ariaBusy === "true";
  const showProgress = (progress) => isBusy() && write($("status"), progress);
  const ticker = setInterval(() => ask("progress", { asker: mine }).then(showProgress, () => {}), 700);
  document.body.ariaBusy = "true";
  try {
    await show({ ...state(), asker: mine, width: $("chart").clientWidth }, isLatest);
  } catch (error) {
    const isMangled = error instanceof SyntaxError;
    if (isLatest()) write($("status"), isMangled ? "The address is damaged. Reset everything." : error.message);
  } finally {
    clearInterval(ticker);
    if (isLatest()) document.body.ariaBusy = "false";
  }
}

// First the controls, then one run, and then all runs.
async function show(question, isLatest) {
  const settings = JSON.stringify([question.settings, question.pinned]);
  $("summary").classList.toggle("stale", settings !== shown);
  $("figure").classList.add("stale");
  write($("status"), "Running…");
  form = ask("form", question);
  const controls = await form;
  if (!isLatest()) return;
  showControls(controls);
  document.dispatchEvent(new Event("controls-shown"));
  if (!controls.command) throw new Error("A value is wrong, so nothing has run.");

  for (const is_preview of [true, false]) {
    const { summary, chart, runs, is_complete } = await ask("view", { ...question, is_preview });
    if (!isLatest()) return;
    // The server has escaped every name in it.
    $("summary").innerHTML = summary;
    showChart(chart);
    shown = settings;
    for (const id of ["summary", "figure"]) $(id).classList.remove("stale");
    write($("status"), is_complete ? `${runs} ${runs > 1 ? "runs" : "run"}` : "First run; the others follow…");
    if (is_complete) return;
  }
}

async function copy(name) {
  const text = (await form)[name];
  if (!text) return;
  try {
    await navigator.clipboard.writeText(text);
    write($("status"), "Copied.");
  } catch {
    $("source").open = true;
    write($("status"), "The browser would not copy it. It is at the foot of the page.");
  }
}

$("copy-toml").onclick = () => copy("toml");
$("copy-command").onclick = () => copy("command");
addEventListener("popstate", update);
addEventListener("pagehide", () => ask("stop", { asker: { ...asker, turn: ++asker.turn } }).catch(() => {}));
addEventListener("pageshow", ({ persisted }) => persisted && update());

// The charts are drawn for the width that they get.
let drawnWidth = $("chart").clientWidth;
new ResizeObserver(() => {
  if (Math.abs($("chart").clientWidth - drawnWidth) < 30) return;
  drawnWidth = $("chart").clientWidth;
  update();
}).observe($("chart"));
update();
