// A user's history, their recommendations and the reasons; and who would click a new photo.

import { address, call, latest } from "../lib/api.js";
import { card, percent } from "../lib/cards.js";
import { $, $$, debounced, element, on } from "../lib/dom.js";
import { valuesOf } from "../lib/forms.js";
import { setQuery } from "../lib/view.js";

const form = $("#question");
const { user: input } = form.elements;
const ask = (what, body) =>
  call("POST", address(`/api/run/${what}`, { name: $("#run").dataset.name }), body);
const users = (more) =>
  call("GET", address("/api/dataset/users", { name: form.dataset.dataset, ...more }));
const [recommend, findUsers, findAudience] = [latest(ask), latest(users), latest(ask)];
const isChance = form.dataset.kind === "ranker";
const shown = (score) => (isChance ? `${percent(score)} likely` : `score ${score.toFixed(2)}`);
const gain = (effect) =>
  `+${(isChance ? 100 * effect : effect).toPrecision(2)}${isChance ? "%" : ""}`;
const nothing = (text) => element("li", { class: "muted" }, text);
const firstUsers = await users({});

async function show() {
  const question = valuesOf(form);
  setQuery(Object.fromEntries(new FormData(form)));
  const [history, items] = [$("#history"), $("#recommendations")];
  $("#status").textContent = items.children.length ? "Scoring…" : "Loading the model…";
  history.ariaBusy = items.ariaBusy = true;
  try {
    const answer = await recommend("recommendations", question);
    history.replaceChildren(...answer.history.map((item) => card(item)));
    if (!answer.history.length) history.append(nothing("No clicks so far."));
    items.replaceChildren(
      ...answer.items.map((item) =>
        card(
          item,
          shown(item.score) + (item.note === "cold" ? " · cold" : ""),
          element("ul", { class: "cards" }),
        ),
      ),
    );
    const strangers = [...(answer.unknown.user ? ["user"] : []), ...answer.unknown.context];
    $("#status").textContent = strangers.length
      ? `The model has never seen this ${strangers.join(", or this ")}.`
      : "";
  } catch (error) {
    $("#status").textContent = "";
    throw error;
  } finally {
    history.ariaBusy = items.ariaBusy = false;
  }
  for (const item of [...items.children]) {
    if (!item.isConnected) return;
    const reasons = await ask("reasons", { ...question, item: item.dataset.item });
    $(".cards", item).replaceChildren(
      ...reasons.map((reason) => card(reason, gain(reason.effect))),
    );
  }
}

function choose(user) {
  input.value = user ?? "";
  return show();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  show();
});

const suggest = async () =>
  $("#users").replaceChildren(
    ...(await findUsers({ search: input.value })).map((value) => element("option", { value })),
  );
input.addEventListener("input", debounced(200, suggest));
on("click", "#another", () =>
  choose(firstUsers[(firstUsers.indexOf(input.value) + 1) % firstUsers.length]),
);

on("pointerover", "main", (_, { target }) => {
  const hovered = target.closest("#recommendations > li");
  const driving = hovered ? $$(".card", hovered).map((reason) => reason.dataset.item) : [];
  for (const past of $$("#history .card"))
    past.classList.toggle("driving", driving.includes(past.dataset.item));
});

on("change", "#photo", async ({ files: [photo] }) => {
  if (!photo) return;
  const [list, picture] = [$("#audience"), $("#dropped")];
  URL.revokeObjectURL(picture.src);
  Object.assign(picture, {
    src: URL.createObjectURL(photo),
    hidden: false,
    onerror: () => (picture.hidden = true),
  });
  list.replaceChildren(nothing("Scoring…"));
  const row = ({ id, score, history }) => {
    const name = element(
      "button",
      { class: "small", onclick: () => choose(id).then(form.scrollIntoView()) },
      id,
    );
    const about = element("div", {}, name, element("div", { class: "muted" }, shown(score)));
    return element(
      "li",
      {},
      about,
      element(
        "ul",
        { class: "cards" },
        history.map((item) => card(item)),
      ),
    );
  };
  try {
    list.replaceChildren(...(await findAudience("audience", photo)).map(row));
  } catch (error) {
    list.replaceChildren(element("li", { class: "mistake" }, error.message));
  }
});

choose(input.value || firstUsers[0]);
