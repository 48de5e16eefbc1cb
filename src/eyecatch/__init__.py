"""Eyecatch: a workbench for click models that see what shoppers see.

Each verb is imported when it is first used, so that importing this package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from eyecatch.errors import EyecatchError, Interrupted, RankFailure

if TYPE_CHECKING:
    from eyecatch.api.bundles import add_items, export
    from eyecatch.api.comparing import compare_runs
    from eyecatch.api.datasets import (
        add_dataset,
        append_dataset,
        draft_spec,
        list_datasets,
        open_dataset,
        remove_dataset,
        share_dataset,
    )
    from eyecatch.api.jobs import (
        cancel_job,
        cancel_jobs,
        find_worker,
        job_logs,
        list_jobs,
        open_job,
        remove_jobs,
        retry_job,
        run_worker,
        set_priority,
        stream_logs,
        wait_jobs,
    )
    from eyecatch.api.pruning import prune
    from eyecatch.api.recommending import explain, importance, recommend, recommend_all, similar
    from eyecatch.api.recording import start_run
    from eyecatch.api.runs import list_runs, open_run, remove_run, rename_run
    from eyecatch.api.scoring import evaluate, load_model, predict
    from eyecatch.api.submitting import submit_grid, submit_job
    from eyecatch.api.sweeps import queue_refit, queue_resume, queue_train, sweep
    from eyecatch.api.training import refit, resume, train
    from eyecatch.api.transfer import export_run, import_run

__all__ = [
    "EyecatchError",
    "Interrupted",
    "RankFailure",
    "add_dataset",
    "add_items",
    "append_dataset",
    "cancel_job",
    "cancel_jobs",
    "compare_runs",
    "draft_spec",
    "evaluate",
    "explain",
    "export",
    "export_run",
    "find_worker",
    "import_run",
    "importance",
    "job_logs",
    "list_datasets",
    "list_jobs",
    "list_runs",
    "load_model",
    "open_dataset",
    "open_job",
    "open_run",
    "predict",
    "prune",
    "queue_refit",
    "queue_resume",
    "queue_train",
    "recommend",
    "recommend_all",
    "refit",
    "remove_dataset",
    "remove_jobs",
    "remove_run",
    "rename_run",
    "resume",
    "retry_job",
    "run_worker",
    "set_priority",
    "share_dataset",
    "similar",
    "start_run",
    "stream_logs",
    "submit_grid",
    "submit_job",
    "sweep",
    "train",
    "wait_jobs",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # Lightest first: only the last three load torch.
        modules = (
            "recording",
            "runs",
            "transfer",
            "submitting",
            "jobs",
            "comparing",
            "datasets",
            "pruning",
            "training",
            "sweeps",
            "scoring",
            "bundles",
            "recommending",
        )
        for module in modules if name in __all__ else ():
            if verb := getattr(import_module(f"eyecatch.api.{module}"), name, None):
                return verb
        raise AttributeError(f"module 'eyecatch' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
