// Plotly, in the page's colours.

import { $ } from "./dom.js";

const dark = matchMedia("(prefers-color-scheme: dark)");
const ready =
  window.Plotly || new Promise((loaded) => $("#plotly")?.addEventListener("load", loaded));

export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

export const faint = (hex, opacity) =>
  hex +
  Math.round(opacity * 255)
    .toString(16)
    .padStart(2, "0");

/** Plotly reads some HTML in its labels, and fills in `%{...}`. */
export const plain = (text) => text.replace(/[&<>%]/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** Call `redraw` when the colours change. */
export const onTheme = (redraw) => dark.addEventListener("change", redraw);

export async function draw(chart, traces, { xaxis, yaxis, ...layout } = {}) {
  await ready;
  const axis = ({ title, ...given } = {}) => ({
    gridcolor: colour("line"),
    linecolor: colour("edge"),
    zeroline: false,
    exponentformat: "SI",
    title: { text: title, standoff: 6 },
    ...given,
  });
  await Plotly.react(
    chart,
    traces,
    {
      font: { family: getComputedStyle(chart).fontFamily, size: 11, color: colour("muted") },
      paper_bgcolor: colour("panel"),
      plot_bgcolor: colour("panel"),
      margin: { l: yaxis?.title ? 58 : 48, r: 10, t: 10, b: xaxis?.title ? 40 : 26 },
      hoverlabel: {
        bgcolor: colour("panel"),
        bordercolor: colour("edge"),
        font: { color: colour("text") },
        namelength: 40,
      },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      xaxis: axis(xaxis),
      yaxis: axis({ minexponent: 4, ...yaxis }),
      ...layout,
    },
    { displayModeBar: false, responsive: true, showTips: false },
  );
  chart.dataset.drawn = performance.now();
}

/**
 * Keep the figures within `holder` drawn, but only those in sight.
 * Return a function that says that they are out of date, or with `false`, that there are new ones.
 */
export function drawInSight(holder, drawFigure) {
  const [inSight, current] = [new Set(), new WeakSet()];
  const catchUp = () => {
    for (const figure of inSight) {
      if (!figure.isConnected) inSight.delete(figure);
      else if (!current.has(figure)) {
        current.add(figure);
        drawFigure(figure);
      }
    }
  };
  const observer = new IntersectionObserver((entries) => {
    for (const entry of entries) inSight[entry.isIntersecting ? "add" : "delete"](entry.target);
    catchUp();
  });
  const update = (stale = true) => {
    for (const figure of holder.querySelectorAll("figure")) {
      if (stale) current.delete(figure);
      observer.observe(figure);
    }
    catchUp();
  };
  onTheme(update);
  update();
  return update;
}
