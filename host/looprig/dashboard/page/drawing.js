// Charts on canvases. A column covers all from its lowest value to its highest, so no peak is lost.

const LEFT = 62;
const TOP = 10;
const BOTTOM = 20;
const MODES = ["safe", "fallback", "control", "fault"];
const MODES_BY_CONCERN = [2, 0, 1, 3];

const style = getComputedStyle(document.documentElement);
const colour = (name) => style.getPropertyValue(`--${name}`);

export const columnsOf = (canvas) => Math.max(1, canvas.clientWidth - LEFT);

export function duration(seconds) {
  if (seconds >= 3600 && seconds % 1800 === 0) return `${seconds / 3600} h`;
  return seconds >= 60 && seconds % 60 === 0 ? `${seconds / 60} min` : `${seconds} s`;
}

/** Where a column holds several modes, the one of most concern shows. */
export function drawModes(canvas, { low, high }) {
  const { pen, width, height } = cleared(canvas);
  const step = (width - LEFT) / low.length;
  for (const mode of MODES_BY_CONCERN) {
    pen.fillStyle = colour(MODES[mode]);
    const has = (column) => low[column] === mode || high[column] === mode;
    for (const [start, end] of runs(low.length, has)) {
      pen.fillRect(LEFT + start * step, 0, Math.max((end - start) * step, 2), height);
    }
  }
}

/** `lines` pairs each trace with the name of its colour; the last is drawn on top. */
export function drawChart(canvas, lines, leastSpan, spanS) {
  const { pen, width, height } = cleared(canvas);
  const foot = height - BOTTOM;
  const [bottom, top] = limits(lines, leastSpan);
  const toY = (value) => foot - ((value - bottom) / (top - bottom)) * (foot - TOP);

  pen.font = "11px system-ui, sans-serif";
  pen.textAlign = "right";
  pen.textBaseline = "middle";
  const [grid, faint] = [colour("line"), colour("faint")];
  const rule = (box, label, x, y) => {
    pen.fillStyle = grid;
    pen.fillRect(...box.map(Math.round));
    pen.fillStyle = faint;
    pen.fillText(label, x, y);
  };
  for (const value of multiples(roundStep((top - bottom) / Math.max(3, height / 36)), bottom, top)) {
    rule([LEFT, toY(value), width, 1], value, LEFT - 6, toY(value));
  }
  const unitS = spanS > 7200 ? 3600 : spanS > 200 ? 60 : 1;
  for (const age of multiples(unitS * roundStep(spanS / unitS / (width / 110)), 0, spanS)) {
    const x = width - 1 - (age / spanS) * (width - 1 - LEFT);
    rule([x, TOP, 1, foot - TOP], age ? `−${duration(age)}` : "now", x, foot + 11);
  }
  for (const [trace, name] of lines) {
    pen.fillStyle = colour(name);
    drawTrace(pen, trace, (width - LEFT) / trace.low.length, toY, name === "target" ? 3 : 1.5);
  }
}

/** As upright bars that each reach the one before: far cheaper than stroking a jagged path. */
function drawTrace(pen, { low, high }, step, toY, thickness) {
  const slices = Math.ceil(step);
  const breadth = Math.max(step / slices, thickness);
  for (let column = 0; column < low.length; column++) {
    if (Number.isNaN(low[column])) continue;
    const before = column && !Number.isNaN(low[column - 1]) ? column - 1 : column;
    const [fromLow, fromHigh] = [toY(low[before]), toY(high[before])];
    const [lowRise, highRise] = [toY(low[column]) - fromLow, toY(high[column]) - fromHigh];
    for (let slice = 0; slice < slices; slice++) {
      const [start, end] = [slice / slices, (slice + 1) / slices];
      const upper = Math.min(fromHigh + highRise * end, fromLow + lowRise * start);
      const lower = Math.max(fromLow + lowRise * end, fromHigh + highRise * start);
      const x = LEFT + (column + end) * step - breadth;
      pen.fillRect(x, upper - thickness / 2, breadth, lower - upper + thickness);
    }
  }
}

/** Rounded outwards, so that the scale rests while the values move. */
function limits(lines, leastSpan) {
  let [bottom, top] = [Infinity, -Infinity];
  for (const [{ low, high }] of lines) {
    for (const value of low) if (value < bottom) bottom = value;
    for (const value of high) if (value > top) top = value;
  }
  if (bottom > top) [bottom, top] = [0, 0];
  const margin = Math.max(leastSpan - (top - bottom), 0) / 2;
  const step = roundStep((top - bottom + 2 * margin) / 10);
  return [Math.floor((bottom - margin) / step) * step, Math.ceil((top + margin) / step) * step];
}

function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * [1, 2, 5, 10].find((factor) => decade * factor >= least);
}

function multiples(step, from, to) {
  const first = Math.ceil(from / step - 1e-9);
  const length = Math.floor(to / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

function* runs(length, has) {
  for (let end = 0; end < length; end++) {
    const start = end;
    while (end < length && has(end)) end++;
    if (end > start) yield [start, end];
  }
}

function cleared(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return { pen, width, height };
}
