// A dataset's label rate over time, and its histories' lengths.

import { address, call } from "../lib/api.js";
import { colour, draw, onTheme } from "../lib/charts.js";
import { $ } from "../lib/dom.js";
import { query } from "../lib/view.js";

const COLOURS = { train: "run-0", valid: "run-4", test: "run-2" };
const { dated, splits } = await call(
  "GET",
  address("/api/dataset/profile", { name: query().get("name") }),
);

const bySplit = (trace) =>
  Object.entries(splits).map(([name, split]) => ({
    name,
    mode: "lines",
    line: { color: colour(COLOURS[name]) },
    ...trace(split),
  }));

function drawAll() {
  const rates = bySplit(({ times, label_rates, rows }) => ({
    x: dated ? times.map((seconds) => new Date(1000 * seconds).toISOString()) : times,
    y: label_rates,
    customdata: rows,
    mode: "lines+markers",
    marker: { size: 4 },
    hovertemplate: "%{y:.2%} of %{customdata:,} rows",
  }));
  draw($("#label-rate"), rates, {
    xaxis: { title: dated ? "UTC" : "order of the events" },
    yaxis: { tickformat: ".3~p", rangemode: "tozero" },
    hovermode: "x unified",
  });
  if (!$("#history-lengths")) return;
  const lengths = bySplit(({ history_lengths: counts }) => {
    const total = counts.reduce((sum, count) => sum + count);
    return {
      y: counts.slice(0, counts.findLastIndex(Boolean) + 2).map((count) => count / total),
      hovertemplate: "%{y:.1%}",
    };
  });
  draw($("#history-lengths"), lengths, {
    xaxis: { title: "past clicks that a row has" },
    yaxis: { title: "share of the rows", tickformat: ".3~p", rangemode: "tozero" },
    hovermode: "x unified",
  });
}

drawAll();
onTheme(drawAll);
