// Talking to the server, and saying so when that fails.

import { $, fill } from "./dom.js";

const PATIENCE_MS = 20_000;

// A copied tab shares its storage, so each load of the page has a name of its own.
export const page = Math.random().toString(36).slice(2);
export const settings = { names: "" };

export class Failure extends Error {
  constructor(message, status = 0, data = {}) {
    super(message);
    Object.assign(this, { status, data });
  }

  get mayPass() {
    return this.status === 0 || this.status >= 500;
  }
}

async function ask(route, options) {
  let response, data;
  try {
    response = await fetch(route, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
    data = await response.json();
  } catch {
    throw new Failure("The server cannot be reached.");
  }
  if (!response.ok) throw new Failure(data.error, response.status, data);
  return data;
}

export const get = (route, values = {}) =>
  ask(`${route}?${new URLSearchParams({ ...settings, ...values })}`);

export const post = (route, values = {}, keepalive = false) =>
  ask(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ page, ...settings, ...values }),
    keepalive,
  });

export function trouble(...message) {
  fill($("#trouble"), ...message).hidden = !message.length;
}

// Keys act in the order in which they were pressed. If one fails, those behind it are dropped,
// since they were meant for an answer that never appeared.
let line = Promise.resolve();
let failures = 0;

export function inTurn(action) {
  const before = failures;
  line = line.then(async () => {
    if (failures !== before) return;
    try {
      await action();
    } catch (error) {
      failures += 1;
      if (!(error instanceof Failure)) console.error(error);
      if (error.message) trouble(error.message);
    }
  });
  return line;
}
