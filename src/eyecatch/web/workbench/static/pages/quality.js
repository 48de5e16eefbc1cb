// ROC curves and calibration, for all rows and for those of warm and of cold items.

import { colour, draw, onTheme } from "../lib/charts.js";
import { $ } from "../lib/dom.js";

const COLOURS = { all: "text", warm: "run-1", cold: "run-0" };
const parts = JSON.parse($("#quality").dataset.parts);

function drawLines(key, across, up, describe) {
  const names = Object.keys(COLOURS).filter((name) => parts[name]?.[key]);
  const traces = names.map((name) => ({
    ...parts[name][key],
    ...describe(name),
    line: { color: colour(COLOURS[name]), width: 1.7 },
    hovertemplate: "%{x:.3f}, %{y:.3f}",
  }));
  const end = Math.max(0, ...traces.flatMap(({ x, y }) => [...x, ...y]));
  const line = { color: colour("edge"), dash: "dot", width: 1 };
  const diagonal = {
    x: [0, end],
    y: [0, end],
    mode: "lines",
    line,
    hoverinfo: "skip",
    showlegend: false,
  };
  draw($(`#${key}`), [diagonal, ...traces], {
    xaxis: { title: across },
    yaxis: { title: up },
    showlegend: true,
  });
}

function drawAll() {
  drawLines("roc", "false positive rate", "true positive rate", (name) => ({
    name: `${name}, AUC ${parts[name].auc.toFixed(3)}`,
    mode: "lines",
  }));
  if ($("#calibration"))
    drawLines("calibration", "mean score", "label rate", (name) => ({
      name,
      mode: "lines+markers",
      marker: { size: 5 },
    }));
}

drawAll();
onTheme(drawAll);
