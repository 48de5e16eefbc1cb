// Items as pictures, and scores as bars.

import { element } from "./dom.js";

export const percent = (share) =>
  share.toLocaleString("en", {
    style: "percent",
    maximumSignificantDigits: 3,
    maximumFractionDigits: 2,
    roundingPriority: "lessPrecision",
  });

export function card({ id, title, picture }, note, ...more) {
  return element(
    "li",
    { class: "card", "data-item": id, title: `${id} ${title}`.trim() },
    picture && element("img", { src: picture, alt: title || id }),
    element("strong", {}, title || id),
    note && element("span", {}, note),
    more,
  );
}

/** Show `{id, score}` pairs, whose scores are probabilities. */
export function chances(scored) {
  const row = ({ id, score }) => [
    element("span", {}, id),
    element("progress", { value: score, "aria-hidden": true }),
    element("span", {}, percent(score)),
  ];
  return element("div", { class: "chances" }, scored.flatMap(row));
}
