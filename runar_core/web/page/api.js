// Talking to the server. Addresses are relative, so that each carries the token.

import { t } from "./words.js";

/** What the server said at the start, and the chosen project; an empty one means all. */
export const state = { project: "" };

export function url(name, parameters = {}) {
  const given = Object.entries({ project: state.project, ...parameters }).filter(([, value]) => value);
  return `api/${name}?${new URLSearchParams(given)}`;
}

async function request(address, options) {
  const response = await fetch(address, options).catch(() => Promise.reject(new Error(t("serverGone"))));
  if (response.ok) return response.json();
  const said = await response.json().catch(() => ({ error: t("serverGone") }));
  throw Object.assign(new Error(said.error), { status: response.status });
}

export const get = (name, parameters) => request(url(name, parameters));

/** Under its own policy of sending no referrer, a browser would not name the origin either. */
export const send = (address, body) => request(address, { method: "POST", body, referrerPolicy: "strict-origin" });
export const post = (name, body) => send(`api/${name}`, JSON.stringify(body));

export const reference = ({ scope, id, version }) => ({ scope, id, version });
