"""Comparing runs: what differs, which did best on validation, and whether that is chance."""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from statistics import stdev
from typing import Any

from pydantic import BaseModel, ConfigDict

from eyecatch import tracking
from eyecatch.errors import EyecatchError, suggest
from eyecatch.tracking import Run, RunRecord
from eyecatch.workspace import Folder, Workspace

LOWER_IS_BETTER = re.compile(
    r"loss|err|msl?e|mae|mape|nll|ppl|perplexity|entropy|cost|(?<![a-z])(wer|cer|fid|l1|l2)(?![a-z])",
    re.IGNORECASE,
)
TOP_K = re.compile("ndcg|recall")
BROKEN = ("failed", "cancelled", "died")
JUDGES = ("rmse", "ndcg", "map", "accuracy", "auc")
PREFERRED = ("auc", "accuracy", "acc", "loss", "logloss")


class _Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Spread(_Record):
    """One metric, over the runs that have it."""

    mean: float
    sd: float | None
    """The sample's standard deviation. `None` for a single run."""


class Variant(_Record):
    """Runs that differ in nothing but their seeds."""

    runs: list[str]
    settings: dict[str, Any]
    """Those in which the variants differ."""
    results: dict[str, Spread]


class Difference(_Record):
    """The first variant's AUC less the second's, with a 95% interval from resampling users."""

    auc: float
    low: float
    high: float


class Comparison(_Record):
    """Runs, best on validation first."""

    runs: list[RunRecord]
    differing: dict[str, list[Any]]
    """Each setting that isn't the same in all, with a value for each run."""
    results: dict[str, list[float | None]]
    """Each metric, for each run: of its best weights if built in, and else its curve's last."""
    variants: list[Variant]
    ranked_by: str | None
    lowest_first: bool
    difference: dict[str, Difference]
    """By split, where the first two variants are finished built-in runs on the same rows."""
    remarks: list[str]


def compare_runs(
    names: Sequence[str] = (),
    *,
    group: str | None = None,
    by: str | None = None,
    lowest_first: bool | None = None,
    workspace: Folder = None,
) -> Comparison:
    """Rank the named runs, and those of a sweep's `group`, on the mean over their seeds.

    `by` is a validation metric unless given. Whether low is good is read off its name, unless
    `lowest_first` says. Runs on different datasets or versions are shown, but not ranked.
    """
    home = Workspace.locate(workspace)
    runs = {name: tracking.open_run(name, home) for name in [*names, *_members(group, home)]}
    if not runs:
        raise EyecatchError("there is nothing to compare.", "Name some runs, or a --group.")
    records = {name: run.record() for name, run in runs.items()}
    results = {name: results_of(run, records[name]) for name, run in runs.items()}
    ranked = rank_runs(records, results, by, lowest_first)
    ranked.remarks += _about_missing_jobs(group, home)
    if ranked.ranked_by:
        sides = [[runs[name] for name in variant.runs] for variant in ranked.variants[:2]]
        ranked.difference = _difference(sides, home)
    return ranked


def rank_runs(
    records: dict[str, RunRecord],
    results: dict[str, dict[str, float]],
    by: str | None = None,
    lowest_first: bool | None = None,
) -> Comparison:
    """Do the same with records and results that have been read, and find no `difference`."""
    # A job's own run is empty where its command made others.
    records = {n: r for n, r in records.items() if results[n] or not records.keys() & r.offspring}
    results = {name: results[name] for name in records}
    metrics = list(dict.fromkeys(metric for each in results.values() for metric in each))
    if by is not None and by not in metrics:
        raise EyecatchError(f'none of these runs has "{by}".', suggest(by, metrics))
    by, remarks = by or _judge(records, results) or main_metric(metrics), []
    if len({record.dataset for record in records.values()}) > 1:
        places = {r.dataset: f"{r.name} is on {r.dataset or 'none'}" for r in records.values()}
        by = None
        remarks.append(f"Not ranked, as they are on other rows: {', '.join(places.values())}.")
    elif (
        by
        and TOP_K.search(by)
        and len({r.settings.get("k") for r in records.values() if r.model}) > 1
    ):
        by = None
        remarks.append("Not ranked, as their lists are of different lengths k.")
    elif not by:
        remarks.append("Not ranked, as none has a validation metric. Name another to rank by.")
    if any(record.refit for record in records.values()):
        remarks.append("A refit shows the metrics of the run that it was made from.")
    lowest = bool(LOWER_IS_BETTER.search(by or "")) if lowest_first is None else lowest_first
    variants = _variants(list(records.values()), results)
    if by:
        variants.sort(key=lambda variant: _standing(variant, records, by, lowest))
        remarks += _about_ranking(records, results, by)
    order = [name for variant in variants for name in variant.runs]
    ranked = [records[name] for name in order]
    return Comparison(
        runs=ranked,
        differing=differing_settings(ranked),
        results={metric: [results[name].get(metric) for name in order] for metric in metrics},
        variants=variants,
        ranked_by=by,
        lowest_first=lowest,
        difference={},
        remarks=remarks,
    )


def results_of(run: Run, record: RunRecord) -> dict[str, float]:
    """Return the metrics of a built-in run's best weights, or else each curve's last value."""
    if not record.model:
        return run.curves.last_values()
    return {
        f"{split}/{key}": value
        for split in ("valid", "test")
        for key, value in (record.result.get(split) or {}).items()
        if isinstance(value, float)
    }


def _judge(records: dict[str, RunRecord], results: dict[str, dict[str, float]]) -> str | None:
    """Choose what built-in models are judged by, among the metrics that all of them have."""
    measured = [each for name, each in results.items() if records[name].model and each]
    shared = (key for key in JUDGES if measured and all(f"valid/{key}" in m for m in measured))
    return next((f"valid/{key}" for key in shared), None)


def main_metric(metrics: Sequence[str]) -> str | None:
    """Choose the validation metric to rank by."""
    valid = {}
    for metric in metrics:
        if found := re.fullmatch(r"(?:val|valid|validation|eval|dev)[/_. -](.+)", metric.lower()):
            valid[found[1]] = metric
    return next((valid[name] for name in (*PREFERRED, *valid) if name in valid), None)


def _standing(
    variant: Variant, records: dict[str, RunRecord], by: str, lowest_first: bool
) -> tuple[bool, bool, float]:
    """Put after the others a variant with no number, and one whose runs have all broken off."""
    value = variant.results[by].mean if by in variant.results else math.nan
    broken = all(records[name].state in BROKEN for name in variant.runs)
    if not math.isfinite(value):
        return True, broken, 0
    return False, broken, value if lowest_first else -value


def _about_ranking(
    records: dict[str, RunRecord], results: dict[str, dict[str, float]], by: str
) -> list[str]:
    remarks = []
    if broken := [name for name, record in records.items() if record.state in BROKEN]:
        remarks.append(
            f"These broke off, and can't win over runs that didn't: {', '.join(broken)}."
        )
    if wild := [name for name in records if not math.isfinite(results[name].get(by, 0))]:
        remarks.append(f"These ended with a {by} that isn't finite: {', '.join(wild)}.")
    return remarks


def _about_missing_jobs(group: str | None, home: Workspace) -> list[str]:
    if group is None:
        return []
    from eyecatch.api.jobs import list_jobs

    jobs = list_jobs(group=group, workspace=home.root)
    counts = Counter(job.state for job in jobs if not job.run)
    listed = ", ".join(f"{count} {state}" for state, count in counts.items())
    return [f"Of the group's {len(jobs)} jobs, some never started: {listed}."] if counts else []


def _members(group: str | None, home: Workspace) -> list[str]:
    if group is None:
        return []
    records = tracking.list_runs(home)
    if members := [record.name for record in records if record.group == group]:
        return members
    raise EyecatchError(
        f'no run of a group "{group}" has started.',
        suggest(group, {r.group for r in records if r.group}) or 'See "eyecatch jobs list".',
    )


def _choices(record: RunRecord) -> dict[str, Any]:
    about = {"model": record.model, "dataset": record.dataset, "warm start": record.warm_start}
    return about | {key: value for key, value in record.settings.items() if key != "seed"}


def _seed(record: RunRecord) -> Any:
    return record.settings.get("seed") if record.seed is None else record.seed


def differing_settings(records: Sequence[RunRecord]) -> dict[str, list[Any]]:
    """Return each setting that isn't the same in all, with a value for each run."""
    return _differing([_choices(record) | {"seed": _seed(record)} for record in records])


def _differing(chosen: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """A setting that only some models have differs only if it does among those."""
    differing, models = {}, [repr(each.get("model")) for each in chosen]
    for key in dict.fromkeys(key for each in chosen for key in each):
        having = {model for model, each in zip(models, chosen, strict=True) if key in each}
        alike = (each for model, each in zip(models, chosen, strict=True) if model in having)
        if len({repr(each.get(key)) for each in alike}) > 1:
            differing[key] = [each.get(key) for each in chosen]
    return differing


def _variants(records: list[RunRecord], results: dict[str, dict[str, float]]) -> list[Variant]:
    alike: dict[str, list[RunRecord]] = {}
    chosen = _apart_from_seeds(records)
    for record in records:
        # Without seeds, nothing says that two runs are repeats of one experiment.
        identity = [chosen[record.name], record.refit, _seed(record) is None and record.name]
        alike.setdefault(json.dumps(identity, sort_keys=True), []).append(record)
    differing = _differing([chosen[members[0].name] for members in alike.values()])
    return [
        Variant(
            runs=[record.name for record in members],
            settings={key: values[place] for key, values in differing.items()},
            results=_spreads([results[record.name] for record in _counted(members)]),
        )
        for place, members in enumerate(alike.values())
    ]


def _apart_from_seeds(records: list[RunRecord]) -> dict[str, dict[str, Any]]:
    """Leave out of the runs' choices those that spell out their seeds, as `out/seed-3` does."""
    chosen = {record.name: _choices(record) for record in records}
    if len({repr(_seed(record)) for record in records}) > 1:
        for key in records[0].settings.keys() - {"seed"}:
            texts = [(record.settings.get(key), _seed(record)) for record in records]
            if all(isinstance(t, str) and str(seed) in re.findall(r"\d+", t) for t, seed in texts):
                for each in chosen.values():
                    del each[key]
    return chosen


def _counted(members: list[RunRecord]) -> list[RunRecord]:
    """A run that is half way would drag down the mean of those that are done."""
    return [record for record in members if record.state == "done"] or members


def _spreads(results: list[dict[str, float]]) -> dict[str, Spread]:
    spreads = {}
    for metric in dict.fromkeys(metric for each in results for metric in each):
        values = [each[metric] for each in results if metric in each]
        spread = values[1:] and all(map(math.isfinite, values))
        spreads[metric] = Spread(
            mean=sum(values) / len(values), sd=stdev(values) if spread else None
        )
    return spreads


def _difference(sides: list[list[Run]], home: Workspace) -> dict[str, Difference]:
    sides = [[run for run in side if run.scores("test").exists()] for side in sides]
    if len(sides) < 2 or not all(sides):
        return {}
    # Imported here because only this needs the data.
    import numpy as np

    from eyecatch.data import open_dataset
    from eyecatch.scoring.bootstrap import auc_difference

    try:
        dataset = open_dataset(sides[0][0].record().built_in()[1], home)
    except EyecatchError:
        # Pruning keeps results for longer than their rows, and only events have users.
        return {}
    differences = {}
    for split in filter(len, (dataset.valid, dataset.test)):
        one, other = ([np.load(run.scores(split.name)) for run in side] for side in sides)
        rows = np.asarray(split.rows)
        if found := auc_difference(rows["label"] == 1, rows["user"], one, other):
            differences[split.name] = Difference(auc=found[0], low=found[1], high=found[2])
    return differences
