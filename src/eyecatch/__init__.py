"""Eyecatch: a workbench for click models that see what shoppers see.

Each verb is imported when it is first used, so that importing this package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from eyecatch.errors import EyecatchError, Interrupted, RankFailure

if TYPE_CHECKING:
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
    from eyecatch.api.pruning import prune
    from eyecatch.api.recording import start_run
    from eyecatch.api.runs import list_runs, open_run, remove_run
    from eyecatch.api.scoring import evaluate, load_model, predict
    from eyecatch.api.training import refit, resume, train

__all__ = [
    "EyecatchError",
    "Interrupted",
    "RankFailure",
    "add_dataset",
    "append_dataset",
    "compare_runs",
    "draft_spec",
    "evaluate",
    "list_datasets",
    "list_runs",
    "load_model",
    "open_dataset",
    "open_run",
    "predict",
    "prune",
    "refit",
    "remove_dataset",
    "remove_run",
    "resume",
    "share_dataset",
    "start_run",
    "train",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # Lightest first: only the last loads torch.
        modules = ("recording", "runs", "comparing", "datasets", "pruning", "training", "scoring")
        for module in modules if name in __all__ else ():
            if verb := getattr(import_module(f"eyecatch.api.{module}"), name, None):
                return verb
        raise AttributeError(f"module 'eyecatch' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
