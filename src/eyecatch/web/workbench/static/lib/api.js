// Calls to the workbench's API.

export class Refusal extends Error {
  constructor({ error, key }) {
    super(error.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()));
    this.key = key ?? "";
  }
}

export const UNREACHABLE = "The workbench doesn't answer. Is eyecatch ui still running?";

/** Make an address. A value that is null or undefined is left out. */
export function address(path, query) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return `${path}?${new URLSearchParams(given)}`;
}

/** Return the answer's JSON, or throw a Refusal. A file is sent as it is, and all else as JSON. */
export async function call(method, url, body) {
  const asJson = body !== undefined && !(body instanceof Blob);
  const response = await fetch(url, {
    method,
    body: asJson ? JSON.stringify(body) : body,
    headers: asJson ? { "content-type": "application/json" } : {},
  }).catch(() => {
    throw new Refusal({ error: UNREACHABLE });
  });
  return answerOf(response.status, await response.text());
}

/** Send a file, and tell `sent` of its bytes as they go, which fetch can't. */
export function upload(url, file, sent) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.upload.onprogress = (event) => sent(event.loaded);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Refusal({ error: `The upload of ${file.name} broke off.` }));
    request.open("PUT", url);
    request.send(file);
  }).then((request) => answerOf(request.status, request.responseText));
}

/** Wrap an async function so that only its latest call ever returns. */
export function latest(ask) {
  let turn = 0;
  return async (...parameters) => {
    const own = ++turn;
    const answer = await ask(...parameters);
    return own === turn ? answer : new Promise(() => {});
  };
}

function answerOf(status, text) {
  if (status < 400) return JSON.parse(text);
  if (status === 500) throw new Refusal({ error: "The workbench met a fault. See its terminal." });
  if (status === 401) throw new Refusal({ error: "The token has changed. Reload this page." });
  throw new Refusal(JSON.parse(text));
}
