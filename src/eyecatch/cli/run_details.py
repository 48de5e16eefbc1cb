"""One run, laid out for a person to read."""

from pathlib import Path
from typing import Any

from eyecatch.cli.confusions import print_confusion
from eyecatch.cli.display import print_json, print_result, print_table, print_text
from eyecatch.formatting import command, figure, setting, size
from eyecatch.tracking import Curves, Run, RunRecord

SPARKS = "▁▂▃▄▅▆▇█"
SPARKLINE_WIDTH = 40


def state_of(record: RunRecord) -> str:
    return ", ".join([record.state, *["refit"] * record.refit, *["pruned"] * record.pruned])


def print_run_json(run: Run) -> None:
    curves = run.curves
    points = {metric: curves.read(metric) for metric in curves.metrics()}
    print_json(
        run.record().model_dump()
        | {
            "curves": {
                metric: {field: curve[field].tolist() for field in ("step", "time", "value")}
                for metric, curve in points.items()
            },
            "histograms": run.histograms.names(),
            "embeddings": run.embeddings.names(),
            "graph": run.graph(),
            "confusion": run.confusion(),
        }
    )


def print_run(run: Run, workspace: Path | None) -> None:
    record = run.record()
    print_text(f"{record.name}: {', '.join([*_about(record), state_of(record)])}")
    if record.error:
        print_text(record.error)
    elif record.model and record.state in ("interrupted", "died") and not record.pruned:
        print_text(f"To go on: {command('resume', record.name, workspace=workspace)}")
    for paragraph in filter(None, [record.notes, *record.remarks]):
        print_text(f"\n{paragraph}")
    print_result(record.result)
    if confusion := run.confusion():
        print_confusion(confusion)
    _print_curves(run.curves)
    _print_insides(run)
    if (traffic := record.result.get("traffic")) and traffic["sent"]:
        _print_traffic(traffic, record.result["steps"])
    if settings := [[key, setting(value)] for key, value in record.settings.items()]:
        print_table(["setting", ""], settings, left=2)


def _about(record: RunRecord) -> list[str]:
    kinship = "a refit of" if record.refit else "warm-started from"
    facts = {
        "": " on ".join(filter(None, [record.model, record.dataset])) or None,
        "seed ": record.seed,
        f"{kinship} ": record.warm_start,
        "job ": record.job,
        "group ": record.group,
    }
    return [f"{label}{value}" for label, value in facts.items() if value is not None]


def _print_curves(curves: Curves) -> None:
    rows = []
    for metric in curves.metrics():
        if len(values := curves.read(metric)["value"]):
            buckets = curves.buckets(metric, SPARKLINE_WIDTH)
            numbers = buckets[buckets["nans"] < buckets["points"]]
            extremes = (
                [numbers["min"].min(), numbers["max"].max()] if len(numbers) else values[[0, 0]]
            )
            figures = (figure(float(value)) for value in (values[0], values[-1], *extremes))
            rows.append([metric, _sparkline(buckets), len(values), *figures])
    if rows:
        print_table(["curve", "", "points", "first", "last", "min", "max"], rows, left=2)


def _sparkline(buckets: Any) -> str:
    """Draw the buckets' means. One that holds a NaN or an infinity is a `!`."""
    sound = (buckets["nans"] == 0) & (abs(buckets["mean"]) < float("inf"))
    halves = buckets["mean"][sound] / 2
    low, extent = (halves.min(), halves.max() - halves.min() or 1) if sound.any() else (0, 1)
    heights = iter((halves - low) / extent * (len(SPARKS) - 1))
    return "".join(SPARKS[round(next(heights))] if each else "!" for each in sound)


def _print_insides(run: Run) -> None:
    graph = run.graph()
    counts = {
        "Histograms": len(run.histograms.names()),
        "Embeddings": ", ".join(run.embeddings.names()),
        "Graph": graph and f"{len(graph.nodes)} modules, {graph.nodes[0].parameters:,} weights",
    }
    if facts := [f"{what}: {fact}." for what, fact in counts.items() if fact]:
        print_text(f"\n{' '.join(facts)}")


def _print_traffic(traffic: dict[str, Any], steps: int) -> None:
    rows = [[kind, size(sent), size(sent / steps)] for kind, sent in traffic["sent"].items()]
    print_table(["sent between ranks", "in all", "a step"], rows)
    rows = [
        [name, "counted" if cost["counted"] else "computed", size(cost["stored"])]
        + [size(cost[key] / steps) for key in ("sent", "sent_for_images")]
        for name, cost in traffic["placements"].items()
    ]
    if rows:
        print_table(["raw features", "", "stored", "sent a step", "for images"], rows, left=2)
