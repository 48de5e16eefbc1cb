// The forms that queue work. What is typed goes into the address, and is checked as it comes.

import { Refusal, address, call, latest } from "../lib/api.js";
import { $, $$, debounced, element } from "../lib/dom.js";
import { clearMistakes, markMistake, onSubmit, valuesOf } from "../lib/forms.js";
import { refresh, setQuery } from "../lib/view.js";

const form = $("#launch");
const target = form?.getAttribute("action");
const noun = target === "/api/trainings" ? "run" : "job";
const check = latest((values) => call("POST", `${target}/check`, values));

async function summarise() {
  const values = valuesOf(form);
  const plan = values.models || values.command ? await check(values).catch((error) => error) : {};
  clearMistakes(form);
  // A line would otherwise break at an option's hyphens.
  const words = plan.command
    ?.split(/( )/)
    .map((word) => (word.startsWith("-") ? element("span", { class: "unbroken" }, word) : word));
  $("#equivalent").replaceChildren(...(words ?? []));
  $("#submit").textContent = plan.jobs > 1 ? `Queue ${plan.jobs} ${noun}s` : `Queue the ${noun}`;
  if (plan.error || plan instanceof Refusal)
    markMistake(form, plan.error ? new Refusal(plan) : plan, { focus: false });
}

if (form) {
  const summariseSoon = debounced(350, summarise);
  form.addEventListener("input", async ({ target: input }) => {
    const typed = new FormData(form);
    setQuery(Object.fromEntries($$("[name]", form).map(({ name }) => [name, typed.getAll(name)])));
    // With no model ticked, the server would tick its default again.
    if (input.name === "dataset" || (input.name === "models" && typed.has("models")))
      await refresh();
    summariseSoon();
  });
  onSubmit(form, async (values) => {
    if (!values.models && !values.command) {
      throw new Refusal(
        noun === "run"
          ? { error: "Tick a model.", key: "models" }
          : { error: "Type a command.", key: "command" },
      );
    }
    const [{ id, group }, ...others] = await call("POST", target, values);
    location.href = others.length ? address("/", { group }) : address("/job", { id });
  });
  for (const details of $$("details", form))
    details.open = $$("input", details).some((input) =>
      input.type === "checkbox" ? input.checked : input.value,
    );
  summarise();
}
