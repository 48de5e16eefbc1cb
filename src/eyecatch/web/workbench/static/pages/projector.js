// The embedding projector: its choice of vectors, its search, and a point's neighbours.

import { address, call, latest } from "../lib/api.js";
import { percent } from "../lib/cards.js";
import { Cloud } from "../lib/cloud.js";
import { $, element, on } from "../lib/dom.js";
import { query, setQuery } from "../lib/view.js";

const MOST_LISTED = 50;
const subject = () => ({ name: $("#run").dataset.name, embedding: $("#embedding").value });
const get = (path, more) =>
  call("GET", address(`/api/run/embedding${path}`, { ...subject(), ...more }));
const [fetchPoints, fetchList] = [latest(get), latest(get)];
const bytes = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
const pictureOf = (point) => address("/api/run/embedding/thumbnail", { ...subject(), point });
const pick = (point) => setQuery({ point });
let shown = {};

const cloud = new Cloud($("#cloud"), {
  hovered: (point) => ($("#hovered").value = shown.captions?.[point] ?? ""),
  picked: pick,
});

async function load() {
  const { embedding } = subject();
  const found = await fetchPoints("");
  shown = { ...found, embedding, pictured: bytes(found.pictured) };
  cloud.show({
    points: new Float32Array(bytes(found.points).buffer),
    pictured: shown.pictured,
    pictureOf,
  });
}

function list(heading, entries) {
  const item = ({ point, cosine }) => {
    const picture = shown.pictured[point]
      ? element("img", { src: pictureOf(point), alt: "" })
      : null;
    const figure =
      cosine === undefined ? null : element("span", { class: "muted" }, cosine.toFixed(3));
    return element(
      "li",
      {},
      element(
        "button",
        { onclick: () => pick(point) },
        picture,
        element("span", {}, shown.captions[point]),
        figure,
      ),
    );
  };
  const focused = $("#list").contains(document.activeElement);
  $("#list-heading").replaceChildren(...heading);
  $("#list").replaceChildren(...entries.slice(0, MOST_LISTED).map(item));
  if (focused) $("#list button")?.focus();
}

async function follow() {
  if (shown.embedding !== subject().embedding) await load();
  const view = query();
  const [solid, search, point] = [view.has("axes"), view.get("search"), view.get("point")];
  const held = shown.variance.slice(0, solid ? 3 : 2).reduce((sum, share) => sum + share);
  $("#about").textContent =
    `${shown.captions.length.toLocaleString("en")} points, ${shown.width} wide. PCA shows ${percent(held)} of their variance.`;
  cloud.set({ solid, dots: view.has("dots") });
  if (point !== null && point in shown.captions) {
    const nearest = await fetchList("/neighbours", { point });
    cloud.set({ chosen: Number(point), marked: nearest.map((each) => each.point) });
    list(
      [`Nearest to ${shown.captions[point]}`, element("small", {}, "by cosine")],
      [{ point: Number(point) }, ...nearest],
    );
  } else if (search) {
    const found = await fetchList("/search", { search });
    cloud.set({ chosen: undefined, marked: found });
    list(
      [`${found.length.toLocaleString("en")} found`],
      found.map((point) => ({ point })),
    );
  } else {
    cloud.set({ chosen: undefined, marked: [] });
    list(
      ["Pick a point", element("small", {}, "to see its neighbours")],
      shown.captions.slice(0, MOST_LISTED).map((_, point) => ({ point })),
    );
  }
}

on("input", "[name=search]", () => pick(""));
document.addEventListener("viewchange", follow);
follow();
