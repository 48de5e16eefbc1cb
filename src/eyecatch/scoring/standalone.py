"""What `siamese` and `classifier` share once trained. They need no file but their own.

`model.safetensors` has the weights, and `model.json` the rest. `model.encoder` has a frozen
encoder, or the configuration and tokenizer of a fine-tuned one.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from torch import nn

from eyecatch.data import LabelledDataset, LabelledSpec, open_any_dataset
from eyecatch.data.reading import Source, connect
from eyecatch.errors import EyecatchError
from eyecatch.hardware import choose_device
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.evaluation import slice_rows
from eyecatch.scoring.labelled_metrics import ClassMetrics, MatchMetrics
from eyecatch.scoring.output import Written, check_output, write_rows
from eyecatch.scoring.shards import load_shards
from eyecatch.tracking import Run
from eyecatch.tracking.confusions import Confusion
from eyecatch.workspace import Workspace, read_record

RECORD, ENCODER = "model.json", "model.encoder"


class ModelRecord(BaseModel):
    """All that it takes to build the model again, and to read its inputs."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    run: str
    model: str
    settings: dict[str, Any]
    spec: LabelledSpec
    """The dataset's, without its paths."""
    modality: str
    classes: list[str]
    raw_width: int = 0


class LabelledEvaluation(BaseModel):
    """How a model did on some labelled examples."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    run: str
    overall: MatchMetrics | ClassMetrics
    by: str | None
    slices: dict[str, MatchMetrics | ClassMetrics]
    """For each value of the column `by`, largest first."""
    confusion: Confusion | None = None


class StandaloneModel(ABC):
    """A run's best weights, ready for new examples."""

    network: nn.Module

    def __init__(self, folder: Path, device: str = "auto") -> None:
        """Load the files `model.*` of a run's folder, or of any folder that has copies of them."""
        self.record = ModelRecord.model_validate(read_record(folder / RECORD))
        self.run, self.device = self.record.run, choose_device(device)
        self._open_dataset: Callable[[], object] = lambda: None
        with torch.random.fork_rng(devices=[]):
            self._build(folder.absolute() / ENCODER)
        self.network.load_state_dict(load_shards(Run(folder).weights, Exchange())[0])
        self.network.requires_grad_(False).eval().to(self.device)

    @classmethod
    def load(cls, run: Run, workspace: Workspace, device: str = "auto") -> Self:
        """Load a workspace's run, which can also be evaluated on its own test split."""
        _, dataset, _ = run.trained().built_in()
        model = cls(run.folder, device)
        model._open_dataset = partial(open_any_dataset, dataset, workspace)
        return model

    def __repr__(self) -> str:
        return f"{type(self).__name__}(run={self.run!r})"

    def predict(self, rows: Source, *, column: str = "score") -> pa.Table:
        """Return the rows, in order, with what the model says of each in further columns."""
        with scratch_database() as db:
            return self._predict(db, rows, column)[0].read_all()

    def predict_to(
        self, rows: Source, out: str | os.PathLike[str], *, column: str = "score"
    ) -> Written:
        """Stream what `predict` returns into a CSV, TSV or Parquet file."""
        check_output(Path(out), rows)
        with scratch_database() as db:
            predicted, count = self._predict(db, rows, column)
            write_rows(predicted, Path(out))
        return Written(path=Path(out), rows=count, coverage={})

    @abstractmethod
    def evaluate(
        self, rows: Source | None = None, *, by: str | None = None, k: int | None = None
    ) -> LabelledEvaluation:
        """Measure the model on labelled examples, by default those of its test split."""

    @abstractmethod
    def _build(self, encoder: Path) -> None:
        """Make `network`, with any weights."""

    @abstractmethod
    def _predict(
        self, db: DuckDBPyConnection, rows: Source, column: str
    ) -> tuple[pa.RecordBatchReader, int]:
        """Return the predictions, and how many there are."""

    def _dataset(self) -> LabelledDataset:
        if isinstance(dataset := self._open_dataset(), LabelledDataset):
            return dataset
        raise EyecatchError(
            "this model was loaded without its dataset, so it has no test split.",
            "Give labelled examples to evaluate it on.",
        )

    def _evaluation(
        self,
        measure: Callable[[NDArray[np.intp] | slice], MatchMetrics | ClassMetrics],
        by: str | None,
        cells: pa.Array | None,
        confusion: Confusion | None = None,
    ) -> LabelledEvaluation:
        if by is not None and cells is None:
            raise EyecatchError(
                f'these examples have no column "{by}" to slice by.', "Give a table that has it."
            )
        slices = {} if by is None else slice_rows(cells, by)
        return LabelledEvaluation(
            run=self.run,
            overall=measure(slice(None)),
            by=by,
            slices={value: measure(chosen) for value, chosen in slices.items()},
            confusion=confusion,
        )


@contextmanager
def scratch_database() -> Iterator[DuckDBPyConnection]:
    with TemporaryDirectory() as folder, connect(Path(folder)) as db:
        yield db
