// What all pages do: act on buttons, keep the address and the view alike, and stay fresh.

import { Refusal, call } from "../lib/api.js";
import { $, debounced, on, pause } from "../lib/dom.js";
import { refresh, setQuery, tell } from "../lib/view.js";

const refreshSoon = debounced(150, refresh);

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  tell(event.reason.message);
});
addEventListener("pointerdown", (event) => event.target.id === "alert" || tell(""));
addEventListener("keydown", (event) => event.key === "Escape" && tell(""));

on("click", "[data-method]", async (button) => {
  const { method, address, confirm: question, next } = button.dataset;
  if (question && !confirm(question)) return;
  await call(method, address);
  if (next) location.href = next;
  else await refresh();
});

on("click", "[data-copy]", async (button) => {
  const text = $(`#${button.dataset.copy}`);
  // Beyond loopback, a page without TLS has no clipboard, so the text is selected too.
  getSelection().selectAllChildren(text);
  await navigator.clipboard?.writeText(text.textContent);
});

on("click", "a[data-stay]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState(null, "", link.getAttribute("href"));
  refresh();
});

on("submit", "form[data-view]", (form, event) => event.preventDefault());
on("input", "form[data-view]", (form, { target: input }) => {
  const unset = input.type === "checkbox" ? !input.checked : input.value === input.dataset.default;
  const quiet = form.dataset.view === "quiet";
  setQuery({ [input.name]: unset ? "" : input.value, ...(quiet ? {} : { page: "" }) });
  if (!quiet || $("a[data-stay]")) refreshSoon();
});

async function stayFresh() {
  for (let part; (part = $("[data-every]"));) {
    await pause(Number(part.dataset.every));
    if (!document.hidden && !(await refresh())) return;
  }
}

stayFresh();
