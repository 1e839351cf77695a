// The fields and switches. They keep nothing: each shows what the server makes of the state, and changes the state.

import { change, reset, state } from "./state.js";

export const $ = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Shows a sentence, in which what stands between two backticks is code. */
export function write(box, sentence = "") {
  const pieces = sentence.split(/`([^`]*)`/);
  box.replaceChildren(...pieces.map((piece, index) => (index % 2 ? element("code", {}, piece) : piece)));
}

/** A value longer than this gets a line of its own. */
const LONGEST_BESIDE = 10;
/** Their elements stay from one answer to the next, so that the focus and a drag go on. */
const fields = new Map();

const setWithout = (path) => state().settings.set.filter(([own]) => own !== path);
const setTo = (path, value, amends) => change({ set: [...setWithout(path), ...(value ? [[path, value]] : [])] }, amends);

function newField({ path, label, choices, slider: hasSlider }) {
  const input = element("input", { id: path, spellcheck: false, autocomplete: "off" });
  const options = element("datalist", { id: `${path}-choices` }, ...choices.map((word) => new Option(word)));
  const error = element("p", { id: `${path}-error`, className: "error", role: "alert" });
  const slider = element("input", { type: "range", ariaLabel: label, hidden: !hasSlider });
  const remove = element("button", { ariaLabel: `Drop the change to ${label}`, title: "Drop this change" }, "×");
  const [name, note] = [element("label", { htmlFor: path, title: path }, label), element("small")];
  const box = element("div", { className: "field" }, name, remove, input, slider, note, error, options);
  const field = { box, input, slider, remove, note, error, stops: [], isTyping: false, isDragging: false };
  input.setAttribute("aria-describedby", error.id);
  if (choices.length) input.setAttribute("list", options.id);

  input.oninput = () => (field.isTyping = true);
  input.onblur = () => (field.isTyping = false);
  input.onchange = () => {
    field.isTyping = false;
    setTo(path, input.value.trim());
  };
  // A whole drag is one step of the history.
  slider.oninput = () => {
    const amends = field.isDragging;
    field.isDragging = true;
    setTo(path, field.stops[slider.value], amends);
  };
  slider.onchange = slider.onpointerup = () => (field.isDragging = false);
  remove.onclick = () => change({ set: setWithout(path), added: state().added.filter((own) => own !== path) });
  return field;
}

function showField(field, { path, value, note, is_idle, slider }, fault) {
  const { settings, added } = state();
  const typed = new Map(settings.set).get(path);
  if (!field.isTyping) field.input.value = fault ? typed : value;
  field.input.ariaInvalid = fault ? "true" : null;
  field.input.disabled = field.slider.disabled = is_idle;
  field.remove.hidden = typed === undefined && !added.includes(path);
  field.box.classList.toggle("changed", typed !== undefined);
  field.box.classList.toggle("long", field.input.value.length > LONGEST_BESIDE);
  write(field.note, note);
  write(field.error, fault);
  field.slider.hidden = !slider;
  field.slider.ariaValueText = value;
  if (!slider || field.isDragging) return;
  field.stops = slider.stops;
  Object.assign(field.slider, { max: slider.stops.length - 1, value: slider.position });
}

function showFields(form) {
  for (const [path, { box }] of fields) {
    if (!form.fields.some((field) => field.path === path) && fields.delete(path)) box.remove();
  }
  for (const [place, field] of form.fields.entries()) {
    if (!fields.has(field.path)) {
      fields.set(field.path, newField(field));
      $("fields").insertBefore(fields.get(field.path).box, $("fields").children[place] ?? null);
    }
    showField(fields.get(field.path), field, form.faults[field.path]);
  }
}

function showSwitches(id, names, isOn) {
  if (!$(id).children.length) {
    $(id).append(...names.map((name) => element("label", {}, element("input", { type: "checkbox", value: name }), name)));
  }
  boxesIn(id).forEach((box, index) => (box.checked = isOn(names[index], index)));
}

const boxesIn = (id) => [...$(id).querySelectorAll("input")];
const tickedIn = (id) => boxesIn(id).flatMap((box) => (box.checked ? [box.value] : []));

/** What sets these settings apart from the scenario. */
function described({ set, strategies, troubles, events_off }, form) {
  const differences = [
    ...set.map(([path, value]) => `${path} = ${value}`),
    ...(strategies ? [strategies.join(", ")] : []),
    ...troubles,
    ...events_off.map((index) => `no ${form.events[index]}`),
  ];
  return differences.join("; ") || "the scenario with no change";
}

export function showControls(form) {
  const { settings, pinned, chart } = state();
  document.title = `${form.title}: stampede explore`;
  $("title").textContent = form.title;
  showFields(form);
  if (String(form.keys.map(([path]) => path)) !== String(knownKeys())) {
    $("keys").replaceChildren(...form.keys.map(([path, meaning]) => new Option(meaning.replaceAll("`", ""), path)));
  }

  const isTicked = (name) => (settings.strategies ?? form.strategies).includes(name);
  showSwitches("own", form.strategies, isTicked);
  showSwitches("presets", form.presets, isTicked);
  showSwitches("events", form.events, (_, index) => !settings.events_off.includes(index));
  showSwitches("drills", form.troubles, (name) => settings.troubles.includes(name));
  $("more-presets").open ||= form.presets.some(isTicked);
  write($("strategies-error"), form.faults.strategies);
  write($("troubles-error"), form.faults.troubles ?? form.faults.events);

  $("pin").disabled = $("copy-toml").disabled = $("copy-command").disabled = !form.command;
  $("pinned").hidden = !pinned;
  $("pinned-text").textContent = pinned && described(pinned, form);
  $("observed").hidden = !form.is_observed;
  boxesIn("tabs").forEach((tab) => (tab.checked = tab.value === chart));
  $("toml").textContent = form.toml;
  $("command").textContent = form.command;
}

const knownKeys = () => [...$("keys").options].map(({ value }) => value);

$("strategies").onchange = () => change({ strategies: tickedIn("strategies") });
$("troubles").onchange = () => {
  const events_off = boxesIn("events").flatMap((box, index) => (box.checked ? [] : [index]));
  change({ troubles: tickedIn("drills"), events_off });
};
$("add").onsubmit = (event) => {
  event.preventDefault();
  const path = $("new-key").value.trim();
  const isKnown = knownKeys().includes(path);
  write($("new-key-error"), isKnown ? "" : "Choose a key from the list. One that names a file cannot be set here.");
  if (!isKnown) return;
  $("new-key").value = "";
  document.addEventListener("controls-shown", () => ($(path)?.focus(), $(path)?.select()), { once: true });
  change(fields.has(path) ? {} : { added: [...state().added, path] });
};
$("pin").onclick = () => change({ pinned: state().settings });
$("unpin").onclick = () => change({ pinned: null });
$("restore").onclick = () => change(state().pinned);
$("reset").onclick = reset;

// These charts count time from the start of the run, so a zoom carries over between them.
const OF_THE_RUN = ["stampede", "load", "observed"];
$("tabs").onchange = ({ target: { value: chart } }) => {
  const keepsZoom = [chart, state().chart].every((name) => OF_THE_RUN.includes(name));
  change({ chart, zoom: keepsZoom ? state().zoom : null });
};
