// Keeps the page current, and sends its orders. Whatever the rig names goes in as text.

import { fetchState, fetchTraces, sendOrder } from "./api.js";
import { columnsOf, drawChart, drawModes, duration } from "./drawing.js";

const STATE_MS = 250;
const FRAME_MS = 66;
const MODE_TRACE = 0;
const NOT_STOPPED = "THE STOP WAS NOT CONFIRMED. Cut the rig's power if in doubt.\n";

const byId = (id) => document.getElementById(id);
const modeStrip = document.querySelector("#modes canvas");
const shown = new Map();
const unanswered = new Set();
let charts = [];
let frame = null;
let frozen = false;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** Rewriting what has not changed would undo a selection, and make screen readers repeat it. */
function ifChanged(key, value, show) {
  const text = JSON.stringify(value);
  if (shown.get(key) !== text) show(value);
  shown.set(key, text);
}

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function showLayout(layout) {
  charts = layout.charts.map((chart) => ({
    ...chart,
    value: element("span", "value"),
    target: element("span", "target"),
    canvas: Object.assign(element("canvas", ""), { ariaLabel: `${chart.name} over time` }),
    input: chart.target_trace && Object.assign(element("input", ""), { inputMode: "decimal" }),
  }));
  frame = null;
  const figure = ({ kind, name, value, target, canvas }) =>
    element("figure", kind, element("figcaption", "", element("b", "", name), value, target), canvas);
  const field = ({ name, unit, input }) =>
    element("label", "", unit ? `${name} (${unit})` : name, input);
  const option = (s) => new Option(duration(s), s, false, s === layout.usual_window_s);
  byId("charts").replaceChildren(...charts.map(figure));
  byId("setpoints").replaceChildren(...charts.filter((chart) => chart.input).map(field));
  byId("window").replaceChildren(...layout.windows_s.map(option));
}

function showTurnaround(buckets) {
  const most = Math.max(...buckets.map(([, count]) => count));
  const row = ([limit, count]) => {
    const bar = element("div", "bar");
    bar.style.width = `${(100 * Math.log1p(count)) / Math.log1p(most)}%`;
    return [element("span", "", `< ${limit}`), bar, element("span", "", count.toLocaleString())];
  };
  byId("turnaround").replaceChildren(...buckets.flatMap(row));
}

function showDetails(details) {
  const row = ([label, text]) => [element("dt", "", label), element("dd", "", text)];
  byId("details").replaceChildren(...Object.entries(details).flatMap(row));
}

function showMode({ name, mode, meaning, problems }) {
  document.title = `${name}: ${mode}`;
  document.body.dataset.mode = mode;
  for (const [id, text] of Object.entries({ name, mode, meaning })) setText(byId(id), text);
  setText(byId("problems"), problems.join("\n"));
  byId("arm").disabled = !["safe", "fallback"].includes(mode);
  byId("clear").disabled = mode !== "fault";
}

function showValues({ values, targets }) {
  for (const { name, unit, value, target } of charts) {
    const [measured, wanted] = [values[name], targets[name]];
    setText(value, Number.isFinite(measured) ? `${+measured.toPrecision(5)} ${unit}` : "");
    setText(target, Number.isFinite(wanted) ? `target ${+wanted.toPrecision(5)}` : "");
  }
}

async function refreshState() {
  const state = await fetchState().catch((error) => ({
    name: byId("name").textContent,
    mode: "unknown",
    meaning: "this page has lost touch with the rig",
    problems: [error.message],
    values: {},
    targets: {},
    details: {},
    turnaround: [],
  }));
  if (state.layout) ifChanged("layout", state.layout, showLayout);
  ifChanged("turnaround", state.turnaround, showTurnaround);
  ifChanged("details", state.details, showDetails);
  showMode(state);
  showValues(state);
}

function draw() {
  if (!frame) return;
  drawModes(modeStrip, frame.traces[MODE_TRACE]);
  for (const { canvas, kind, trace, target_trace, least_span } of charts) {
    const lines = [[frame.traces[target_trace ?? -1], "target"], [frame.traces[trace], kind]];
    drawChart(canvas, lines.filter(([each]) => each), least_span, frame.spanS);
  }
}

/** Returns how long the picture takes to move by a column. */
async function refreshCharts() {
  await new Promise(requestAnimationFrame); // It waits while the page is hidden.
  if (frozen || !charts.length || document.body.dataset.mode === "unknown") return;
  const seconds = byId("window").value;
  const fresh = await fetchTraces(seconds, columnsOf(modeStrip)).catch(() => null);
  if (!fresh || frozen) return;
  frame = fresh;
  draw();
  return Math.min((1000 * frame.spanS) / frame.traces[0].low.length, STATE_MS);
}

async function repeat(task, leastMs) {
  for (;;) {
    const restMs = Math.max((await task()) ?? 0, leastMs);
    await new Promise((resolve) => setTimeout(resolve, restMs));
  }
}

/** One stop and one other order at a time, so that slow ones cannot use up the connections. */
async function give(order) {
  const lane = order.command === "stop" ? "stop" : "other";
  if (unanswered.has(lane)) {
    if (lane === "other") setText(byId("refusal"), "The daemon has not answered the last order.");
    return;
  }
  const note = (busy) => {
    unanswered[busy ? "add" : "delete"](lane);
    byId("stop").ariaBusy = unanswered.has("stop");
  };
  note(true);
  setText(byId("refusal"), "");
  const error = await sendOrder(order).catch((failure) => failure);
  note(false);
  const warning = lane === "stop" ? NOT_STOPPED : "";
  const isWarning = byId("refusal").textContent.startsWith(NOT_STOPPED);
  if (warning || !isWarning) setText(byId("refusal"), error ? warning + error.message : "");
}

for (const command of ["stop", "arm", "clear"]) byId(command).onclick = () => give({ command });
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.repeat) give({ command: "stop" });
});
byId("set").onsubmit = (event) => {
  event.preventDefault();
  const typed = charts.filter((chart) => chart.input).map(({ name, input }) => [name, input.value]);
  give({ command: "set", values: Object.fromEntries(typed) });
};
byId("freeze").onclick = () => {
  frozen = !frozen;
  byId("freeze").ariaPressed = byId("window").disabled = frozen;
};
addEventListener("resize", draw);
repeat(refreshState, STATE_MS);
repeat(refreshCharts, FRAME_MS);
