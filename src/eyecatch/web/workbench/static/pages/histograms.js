// Weights and gradients over the steps: as bands of quantiles, or as ridges.

import { address, call } from "../lib/api.js";
import { colour, draw, drawInSight, faint } from "../lib/charts.js";
import { $ } from "../lib/dom.js";
import { query } from "../lib/view.js";

const RIDGE_HEIGHT = 4;
const run = $("#run").dataset;
let [mode, state] = [query().get("mode"), run.state];

function bands({ steps, quantiles }, hue) {
  const band = (ring) => ({
    x: [...steps, ...steps.toReversed()],
    y: [...quantiles.at(-1 - ring), ...quantiles[ring].toReversed()],
    mode: "lines",
    fill: "toself",
    fillcolor: faint(hue, 0.1 + 0.08 * ring),
    line: { width: steps.length > 1 ? 0 : 8, color: faint(hue, 0.2) },
    hoverinfo: "skip",
  });
  const median = {
    x: steps,
    y: quantiles[3],
    customdata: steps.map((_, place) => [quantiles[0][place], quantiles[6][place]]),
    mode: steps.length > 1 ? "lines" : "markers",
    line: { color: hue, width: 1.7 },
    hovertemplate:
      "median %{y:.3~g}, from %{customdata[0]:.3~g} to %{customdata[1]:.3~g}<extra></extra>",
  };
  return [
    steps.length ? [band(0), band(1), band(2), median] : [],
    { hovermode: "x", yaxis: { exponentformat: "e" } },
  ];
}

function ridges({ centres, ridges: byStep }, hue) {
  const steps = Object.keys(byStep).sort((one, other) => one - other);
  const traces = steps.map((step, place) => {
    const highest = Math.max(...byStep[step]) || 1;
    return {
      x: [centres[0], ...centres, centres.at(-1)],
      y: [0, ...byStep[step], 0].map((share) => (RIDGE_HEIGHT * share) / highest - place),
      customdata: [0, ...byStep[step], 0],
      mode: "lines",
      fill: "toself",
      hoveron: "points",
      fillcolor: faint(hue, 0.35 + (0.55 * place) / steps.length),
      line: { color: colour("panel"), width: 0.7 },
      hovertemplate: `step ${step}: %{customdata:.1%} near %{x:.3~g}<extra></extra>`,
    };
  });
  const ticks = steps
    .map((_, place) => place)
    .filter((place) => place % Math.ceil(steps.length / 5) === 0);
  const yaxis = {
    title: "step",
    tickvals: ticks.map((place) => -place),
    ticktext: ticks.map((place) => steps[place]),
    showgrid: false,
  };
  return [traces, { yaxis, xaxis: { exponentformat: "e" } }];
}

async function drawFigure(figure) {
  const spread = await call(
    "GET",
    address("/api/run/histogram", { name: run.name, histogram: figure.dataset.key }),
  );
  const [traces, layout] = (mode === "ridges" ? ridges : bands)(
    spread,
    colour(`run-${run.colour}`),
  );
  const warning = {
    text: `not finite from step ${spread.not_finite[0]}`,
    font: { color: colour("bad") },
  };
  const annotations = spread.not_finite.length
    ? [{ ...warning, xref: "paper", yref: "paper", x: 1, y: 1, showarrow: false }]
    : [];
  await draw($(".chart", figure), traces, {
    ...layout,
    annotations,
    showlegend: false,
    uirevision: `${mode}`,
  });
}

const update = drawInSight($("#histograms"), drawFigure);
document.addEventListener("refreshed", () => {
  const stale = state === "running" || mode !== query().get("mode");
  [mode, state] = [query().get("mode"), run.state];
  update(stale);
});
