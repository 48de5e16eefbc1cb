// The likeliest classes of files that are dropped in.

import { address, call } from "../lib/api.js";
import { chances } from "../lib/cards.js";
import { $, element, on } from "../lib/dom.js";

on("change", "#files", async (picker) => {
  const url = address("/api/run/classes", { name: $("#run").dataset.name });
  const waiting = [...picker.files].map((file) => {
    const answer = element("p", { class: "muted" }, "Classifying…");
    const picture =
      file.type.startsWith("image/") && element("img", { src: URL.createObjectURL(file), alt: "" });
    return {
      file,
      answer,
      item: element(
        "li",
        {},
        picture,
        element("div", {}, element("strong", {}, file.name), answer),
      ),
    };
  });
  picker.value = "";
  $("#answers").prepend(...waiting.map(({ item }) => item));
  for (const { file, answer } of waiting) {
    const refused = (error) => element("p", { class: "mistake" }, error.message);
    answer.replaceWith(await call("POST", url, file).then(chances, refused));
  }
});
