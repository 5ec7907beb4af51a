// Requests to the dashboard's server. Each throws an Error that is fit to show.

const PATIENCE_MS = 3000;
const ORDER_PATIENCE_MS = 20000;

async function ask(path, patienceMs, options = {}) {
  const response = await fetch(`api/${path}`, {
    headers: { Authorization: `Bearer ${location.hash.slice(1)}` },
    signal: AbortSignal.timeout(patienceMs),
    ...options,
  }).catch(() => {
    throw new Error("`looprig dashboard` does not answer. Start it again, and open its new link.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export async function fetchState() {
  return (await ask("state", PATIENCE_MS)).json();
}

/** Each trace has the lowest and the highest value of each column, or NaN. */
export async function fetchTraces(seconds, mostColumns) {
  const response = await ask(`traces?seconds=${seconds}&columns=${mostColumns}`, PATIENCE_MS);
  const numbers = new Float64Array(await response.arrayBuffer());
  const [count, columns, columnS] = numbers;
  const row = (index) => numbers.subarray(3 + index * columns, 3 + (index + 1) * columns);
  const traces = Array.from({ length: count }, (_, i) => ({ low: row(i), high: row(count + i) }));
  return { traces, spanS: columns * columnS };
}

export async function sendOrder(order) {
  const options = { method: "POST", body: JSON.stringify(order), priority: "high" };
  await ask("order", ORDER_PATIENCE_MS, options);
}
