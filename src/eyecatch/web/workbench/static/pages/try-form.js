// Scoring what is typed: a row of a plain table, or a question's candidates.

import { Refusal, address, call } from "../lib/api.js";
import { chances } from "../lib/cards.js";
import { $, element } from "../lib/dom.js";
import { onSubmit } from "../lib/forms.js";

const form = $("#question");
const url = address(`/api/run/${form.dataset.asks}`, { name: $("#run").dataset.name });

onSubmit(form, async (values) => {
  if (form.dataset.asks === "score") {
    const { score, unknown } = await call("POST", url, values);
    const strangers =
      unknown.context.length > 0 &&
      `Training never saw this value of ${unknown.context.join(", ")}.`;
    $("#answer").replaceChildren(
      chances([{ id: "Chance of a positive", score }]),
      element("p", { class: "muted" }, strangers),
    );
  } else {
    const rights = values.rights?.split("\n").filter((line) => line.trim());
    if (!values.left) throw new Refusal({ error: "Type a question.", key: "left" });
    if (!rights) throw new Refusal({ error: "Type a candidate.", key: "rights" });
    const scores = await call("POST", url, { ...values, rights });
    const scored = rights.map((id, place) => ({ id, score: scores[place] }));
    $("#answer").replaceChildren(chances(scored.sort((one, other) => other.score - one.score)));
  }
});
