// From the API's lines to Plotly's traces.

import { colour, faint, plain } from "./charts.js";

const MOST_APART = 24;
const DASHES = { solid: "solid", dashed: "dash", dotted: "dot" };
const FEW_POINTS = 60;

/** An exponential moving average that isn't drawn towards zero at its start. Gaps stay gaps. */
export function smooth(values, weight) {
  let [sum, total] = [0, 0];
  return values.map((value) => {
    if (value === null) return null;
    [sum, total] = [sum * weight + value, total * weight + 1];
    return sum / total;
  });
}

/** `runs` has each run's name, its number in the palette, its state and its dash. */
export function tracesOf(lines, runs, smoothing) {
  const styles = new Map(runs.map(([name, number, , dash]) => [name, [number, DASHES[dash]]]));
  const drawn = lines.map((line) => {
    const [number, dash] = styles.get(line.runs[0]) ?? [0];
    const name = plain(line.runs[0]) + (line.runs.length > 1 ? ` (${line.runs.length} seeds)` : "");
    return {
      ...line,
      number,
      name,
      dash,
      y: smooth(line.y, smoothing),
    };
  });
  // Plotly's time goes by the traces, so many lines are joined into one for each colour.
  const groups =
    drawn.length > MOST_APART
      ? [...Map.groupBy(drawn, (line) => line.number).values()]
      : drawn.map((line) => [line]);
  const dotted = drawn.length <= MOST_APART && drawn.every((line) => line.x.length <= FEW_POINTS);
  const banded = groups.filter((group) => smoothing || group.some((line) => !line.exact));
  return [
    ...banded.map(band),
    ...groups.map((group) => stroke(group, dotted)),
    ...groups.flatMap(gaps),
  ];
}

const joined = (group, values) => group.flatMap((line) => [...values(line), null]).slice(0, -1);
const colourOf = (group) => colour(`run-${group[0].number}`);

function stroke(group, dotted) {
  const [first, alone] = [group[0], group.length === 1];
  return {
    x: joined(group, (line) => line.x),
    y: joined(group, (line) => line.y),
    name: alone ? first.name : "",
    showlegend: alone,
    text: alone ? undefined : joined(group, (line) => line.x.map(() => line.name)),
    hovertemplate: alone ? "%{y:.5~g}" : "%{text}: %{y:.5~g}<extra></extra>",
    mode: dotted || first.x.length === 1 ? "lines+markers" : "lines",
    marker: { size: 5 },
    line: { color: colourOf(group), width: alone ? 1.7 : 1, dash: alone ? first.dash : "solid" },
  };
}

function band(group) {
  const outline = (line, upper, lower) => {
    const kept = (_, place) => line.low[place] !== null && line.high[place] !== null;
    return [...upper.filter(kept), ...lower.filter(kept).reverse()];
  };
  return {
    x: joined(group, (line) => outline(line, line.x, line.x)),
    y: joined(group, (line) => outline(line, line.high, line.low)),
    mode: "lines",
    fill: "toself",
    fillcolor: faint(colourOf(group), 0.13),
    line: { color: faint(colourOf(group), 0.25), width: group[0].runs.length > 1 ? 0 : 1 },
    hoverinfo: "skip",
    showlegend: false,
  };
}

/** NaNs and infinities are marked along the top, on an axis of their own. */
function gaps(group) {
  const x = group.flatMap((line) => line.not_finite);
  const marker = { symbol: "triangle-down", size: 9, color: colourOf(group) };
  const hovertemplate = "not finite<extra></extra>";
  return x.length
    ? {
        x,
        y: x.map(() => 1),
        yaxis: "y2",
        mode: "markers",
        marker,
        hovertemplate,
        showlegend: false,
      }
    : [];
}
