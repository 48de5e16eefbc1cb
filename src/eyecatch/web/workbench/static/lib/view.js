// The address holds the view. The server renders it, and the parts that are `data-live` follow.

import { UNREACHABLE } from "./api.js";
import { $, $$, morph } from "./dom.js";

let turn = 0;

export const query = () => new URLSearchParams(location.search);

/** Set some of the address's keys, each to a value or a list. A blank one is taken out. */
export function setQuery(changes) {
  const changed = query();
  for (const [key, values] of Object.entries(changes)) {
    changed.delete(key);
    for (const value of [values ?? ""].flat()) if (value !== "") changed.append(key, value);
  }
  history.replaceState(null, "", `${location.pathname}${changed.size ? "?" : ""}${changed}`);
  // What is under way was asked for another view.
  turn++;
  document.dispatchEvent(new Event("viewchange"));
}

/** Return whether the page is still to be had. */
export async function refresh() {
  const own = ++turn;
  let response, html;
  try {
    response = await fetch(location.href);
    html = await response.text();
  } catch {
    tell(UNREACHABLE);
    return true;
  }
  if (own !== turn) return true;
  const page = new DOMParser().parseFromString(html, "text/html");
  if (!response.ok) {
    tell(
      response.status === 401
        ? "The token has changed. Reload this page."
        : $("h1", page)?.textContent,
    );
    return false;
  }
  if ($("#alert").textContent === UNREACHABLE) tell("");
  for (const part of $$("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) morph(part, fresh);
  }
  document.dispatchEvent(new Event("refreshed"));
  return true;
}

/** Show what went wrong, until the next click. */
export function tell(message) {
  $("#alert").textContent = message ?? "";
}
