// A view that had nothing to show comes again once its run has got further.

import { $ } from "../lib/dom.js";

const stage = () => `${$("#run").dataset.state} ${$("#run").dataset.weights}`;
const first = stage();

document.addEventListener("refreshed", () => {
  if (stage() !== first && $("main > .empty") && !$("#edit").open) location.reload();
});
