// Overlaid curves: live, smoothed, zoomed and saved.

import { call, latest } from "../lib/api.js";
import { draw, drawInSight, plain } from "../lib/charts.js";
import { $, on } from "../lib/dom.js";
import { tracesOf } from "../lib/traces.js";
import { query, refresh, setQuery } from "../lib/view.js";

const MOST_IN_A_LEGEND = 12;
const holder = $("#curves");
const runs = () => JSON.parse(holder.dataset.runs);
const fetched = new WeakMap();
let [edition, shown] = [0, holder.dataset.runs];

function stretch() {
  const view = query();
  const edge = (key) => (view.get(key) ? Number(view.get(key)) : undefined);
  return {
    axis: view.get("axis") === "time" ? "time" : "step",
    start: edge("start"),
    stop: edge("stop"),
  };
}

/** Smoothing and the scale need no new points, so a figure keeps its last ones. */
function linesOf(figure) {
  const chart = {
    ...stretch(),
    metric: figure.dataset.key,
    runs: runs().map(([name]) => name),
    seeds: query().has("seeds"),
    buckets: Math.min(figure.clientWidth, 2000),
  };
  const key = JSON.stringify([edition, chart]);
  const kept = fetched.get(figure) ?? { wait: latest((lines) => lines) };
  if (kept.key !== key)
    fetched.set(figure, Object.assign(kept, { key, lines: call("POST", "/api/curves", chart) }));
  return kept.wait(kept.lines);
}

async function drawFigure(figure) {
  const lines = await linesOf(figure);
  const [chart, { axis, start, stop }] = [$(".chart", figure), stretch()];
  const smoothing = Math.min(Math.max(Number(query().get("smoothing")) || 0, 0), 0.999);
  const first = !chart.data;
  await draw(chart, tracesOf(lines, runs(), smoothing), {
    xaxis: {
      title: axis === "time" ? "seconds since the run's first point" : "step",
      range: [start ?? null, stop ?? null],
      autorange:
        { "false,false": true, "true,false": "max", "false,true": "min" }[
          [start != null, stop != null]
        ] ?? false,
      exponentformat: stop - start < stop / 100 ? "none" : "SI",
      hoverformat: ",.10~r",
    },
    yaxis: { type: query().has("log") ? "log" : "linear", fixedrange: true },
    yaxis2: { overlaying: "y", range: [0, 1.03], visible: false, fixedrange: true },
    hovermode: lines.length <= MOST_IN_A_LEGEND ? "x unified" : "closest",
    showlegend: false,
  });
  if (first) listenForZoom(chart);
}

function listenForZoom(chart) {
  chart.removeAllListeners("plotly_relayout");
  chart.on("plotly_relayout", (change) => {
    const round = (edge) => Math.round(edge * 100) / 100;
    if (change["xaxis.autorange"] || change["xaxis.range"]) zoom("", "");
    else if ("xaxis.range[0]" in change)
      zoom(round(change["xaxis.range[0]"]), round(change["xaxis.range[1]"]));
  });
}

function zoom(start, stop) {
  [$("[name=start]").value, $("[name=stop]").value] = [start, stop];
  setQuery({ start, stop });
  refresh();
}

const update = drawInSight(holder, drawFigure);
document.addEventListener("viewchange", update);
document.addEventListener("refreshed", () => {
  const stale = holder.dataset.runs !== shown || runs().some(([, , state]) => state === "running");
  [edition, shown] = [edition + stale, holder.dataset.runs];
  update(stale);
});

on("click", "#zoom-out", () => zoom("", ""));
on("change", "[name=axis]", () => zoom("", ""));

on("click", "[data-save]", (button) => {
  const [metric, chart] = [
    button.closest("figure").dataset.key,
    $(".chart", button.closest("figure")),
  ];
  if (button.dataset.save === "csv") {
    const url = new URL(holder.dataset.export, location);
    for (const [key, value] of Object.entries({ ...stretch(), metric })) {
      if (value === undefined) url.searchParams.delete(key);
      else url.searchParams.set(key, value);
    }
    Object.assign(document.createElement("a"), { href: url, download: "" }).click();
  } else if (chart.data) {
    const layout = {
      ...chart.layout,
      title: { text: plain(metric) },
      showlegend: true,
      legend: {},
      margin: { t: 50 },
    };
    const file = {
      format: "png",
      width: 1000,
      height: 560,
      scale: 2,
      filename: metric.replace(/[^\w.-]+/g, "-"),
    };
    Plotly.downloadImage({ data: chart.data, layout }, file);
  }
});
