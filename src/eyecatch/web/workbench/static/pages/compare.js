// Ticking the runs whose curves are drawn.

import { $, on } from "../lib/dom.js";
import { refresh, setQuery } from "../lib/view.js";

const drawn = () => JSON.parse($("#curves").dataset.runs).map(([name]) => name);
let ticked;

document.addEventListener("refreshed", () => (ticked = undefined));

on("change", "#runs input[name=run]", (box) => {
  ticked ??= new Set(drawn());
  ticked[box.checked ? "add" : "delete"](box.value);
  box.toggleAttribute("checked", box.checked);
  // With none named, the first rows would be drawn.
  setQuery({ run: [...ticked], top: ticked.size ? "" : "0" });
  refresh();
});

on("input", "[name=top], [name=dataset], [name=group], [name=state]", () => setQuery({ run: [] }));
