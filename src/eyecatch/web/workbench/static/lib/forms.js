// Reading a form, and marking its mistakes.

import { $, $$, element } from "./dom.js";

/** Return what is filled in. `a.b` goes into `{a: {b}}`, and ticked boxes into a list. */
export function valuesOf(form) {
  const values = {};
  for (const input of $$("[name]:is(input, select, textarea):enabled", form)) {
    const ticks = input.type === "checkbox";
    if (ticks ? !input.checked : !input.value.trim()) continue;
    const [, group, key] = input.name.match(/^(?:([^.]+)\.)?(.*)$/s);
    const holder = group ? (values[group] ??= Object.create(null)) : values;
    const listed = ticks && !("single" in input.dataset);
    holder[key] = listed ? [...(holder[key] ?? []), input.value] : input.value.trim();
  }
  return values;
}

export function clearMistakes(form) {
  for (const input of $$("[aria-invalid]", form)) {
    input.removeAttribute("aria-invalid");
    input.setAttribute("aria-describedby", `${input.name}-help`);
  }
  for (const message of $$(".field .mistake", form)) message.remove();
  $(".mistake[role]", form).textContent = "";
}

/** Show a refusal at the field that it is about, if there is one, and beside the button. */
export function markMistake(form, { message, key }, { focus = true } = {}) {
  clearMistakes(form);
  $(".mistake[role]", form).textContent = message;
  const input = inputFor(form, key ?? "", message);
  if (!input) return;
  input.setAttribute("aria-invalid", "true");
  input.setAttribute("aria-describedby", "mistake");
  input.closest(".field")?.append(element("p", { id: "mistake", class: "mistake" }, message));
  for (const details of $$("details", form)) details.open ||= details.contains(input);
  if (focus) input.focus();
}

/** Run `act` when the form is sent, with its button disabled meanwhile. */
export function onSubmit(form, act) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = $(".primary", form);
    // A button that was truly disabled would lose the focus.
    if (button.ariaDisabled) return;
    clearMistakes(form);
    button.ariaDisabled = true;
    try {
      await act(valuesOf(form));
    } catch (error) {
      markMistake(form, error);
    } finally {
      button.ariaDisabled = null;
    }
  });
}

function inputFor(form, key, message) {
  const inputs = $$("[name]:is(input, select, textarea):enabled", form);
  const named = (name) => inputs.find((input) => [name, `settings.${name}`].includes(input.name));
  const parts = key.split(".");
  // A mistake in how settings fit together has no key of its own, but its message names them.
  const mentioned = (message.match(/\w+/g) ?? []).map((word) =>
    named([key || "settings", word].join(".")),
  );
  return (
    named(key) ??
    named(parts.slice(0, -1).join(".")) ??
    mentioned.find((input) => input?.value) ??
    named(`${parts[0]}.path`)
  );
}
