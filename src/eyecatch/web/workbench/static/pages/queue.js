// Changing a job's priority.

import { call } from "../lib/api.js";
import { on } from "../lib/dom.js";
import { refresh } from "../lib/view.js";

on("change", "[data-priority]", async (input) => {
  await call("PATCH", `/api/jobs/${input.dataset.priority}`, { priority: input.value || 0 });
  await refresh();
});
