// Renaming, annotating and removing a run.

import { address, call } from "../lib/api.js";
import { $, on } from "../lib/dom.js";
import { clearMistakes, markMistake, onSubmit } from "../lib/forms.js";
import { query, refresh, setQuery } from "../lib/view.js";

const [dialog, form] = [$("#edit"), $("#edit form")];
const inside = Boolean($("#run"));
let name;

on("click", "[data-edit]", async (button) => {
  name = button.dataset.edit;
  const { notes } = await call("GET", address("/api/run", { name }));
  clearMistakes(form);
  [form.elements.name.value, form.elements.notes.value] = [name, notes];
  dialog.showModal();
});

onSubmit(form, async (values) => {
  const edit = {
    name: values.name === name.trim() ? name : (values.name ?? ""),
    notes: values.notes ?? "",
  };
  await call("PATCH", address("/api/run", { name }), edit);
  if (inside)
    return location.replace(
      address(location.pathname, { ...Object.fromEntries(query()), name: edit.name }),
    );
  setQuery({
    run: query()
      .getAll("run")
      .map((each) => (each === name ? edit.name : each)),
  });
  dialog.close();
  await refresh();
  $(`[data-edit="${CSS.escape(edit.name)}"]`)?.focus();
});

form.elements.close.onclick = () => dialog.close();
form.elements.remove.onclick = async () => {
  if (!confirm(`Remove ${name} for good, with its weights and curves?`)) return;
  try {
    await call("DELETE", address("/api/run", { name }));
  } catch (error) {
    return markMistake(form, error);
  }
  if (inside) return location.replace("/");
  dialog.close();
  await refresh();
};
