"""A ranker or two towers as one ONNX graph, with its tables inside."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from eyecatch.ams import Selection
from eyecatch.data import CategoricalColumn, Split
from eyecatch.data.columns import LIMIT, NumericColumn
from eyecatch.data.histories import NO_HISTORIES
from eyecatch.data.split import row_type
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError
from eyecatch.media.hub import first_line
from eyecatch.models.layers import Shared
from eyecatch.models.ranker import Inputs
from eyecatch.scoring.model import Model
from eyecatch.scoring.retriever import Retriever
from eyecatch.scoring.scorer import ITEMS_AT_ONCE, Scorer

FOLDER = "onnx"


def write_onnx(model: object, bundle: Path) -> None:
    """Write the graph, and the ids and categories that its indices stand for."""
    if not isinstance(model, Model) or not isinstance(model.scorer, Scorer):
        raise EyecatchError(
            "only the rankers and two-tower have an ONNX form.", "Leave out --onnx."
        )
    try:
        import onnxscript  # noqa: F401
    except ImportError:
        raise EyecatchError(
            "--onnx needs the extra of that name.",
            'Run pip install ".[onnx]" in Eyecatch\'s folder.',
        ) from None
    (folder := bundle / FOLDER).mkdir()
    featurizer, graph = model.dataset.featurizer, _Graph(model.scorer)
    columns = featurizer.event_columns
    _export(graph, folder / "model.onnx")
    vocabulary = {
        "history_length": featurizer.history_length,
        **{f"{each.role}s": [None, *each.ids.texts.to_pylist()] for each in featurizer.catalogues},
        "context": {column.name: _rows_of(column) for column in columns.categorical},
    }
    (folder / "vocabulary.json").write_text(json.dumps(vocabulary), encoding="utf-8")
    if isinstance(model.scorer, Retriever):
        np.save(folder / "item-vectors.npy", model.scorer.item_vectors.numpy())


def _export(graph: "_Graph", path: Path) -> None:
    free = {0: torch.export.Dim.DYNAMIC}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.onnx.export(
                graph.eval(),
                (list(graph.examples.values()),),
                input_names=list(graph.examples),
                output_names=["scores", "user_vector"][: 1 + isinstance(graph.scorer, Retriever)],
                dynamic_shapes=(
                    [free if name in graph.ragged else None for name in graph.examples],
                ),
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise EyecatchError(
            f"the model can't be put in ONNX: {first_line(error.__cause__ or error)}",
            "Keep forward to plain tensor operations, or leave out --onnx.",
        ) from error
    assert program
    # Each node is labelled with its stack trace, which has this machine's paths.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.save(path)


def _rows_of(column: CategoricalColumn) -> dict[str, int]:
    if column.separator:
        return column.members.known
    trained = column.values.texts[: len(column.counts) - column.values.first].to_pylist()
    return {text: row for row, text in enumerate(trained, column.values.first)}


class _Graph(nn.Module):
    """Does what `Lookup` does for one user's candidates, from tables made by `Lookup` itself."""

    def __init__(self, scorer: Scorer) -> None:
        super().__init__()
        self.scorer, self.model, featurizer = scorer, scorer.model, scorer.lookup.featurizer
        self.columns = featurizer.event_columns
        several = [f"context.{c.name}" for c in self.columns.categorical if c.separator]
        self.ragged = ["history", "items", *several]
        names = [
            "user",
            "history",
            "items",
            *(f"context.{c.name}" for c in self.columns.categorical),
        ]
        # Inputs of one size would be taken to be tied to each other.
        sizes = {name: 3 + place for place, name in enumerate(self.ragged)}
        self.examples = {name: torch.zeros(sizes.get(name, 1)).long() for name in names}
        self.examples |= {
            f"context.{c.name}": torch.zeros(1).double() for c in self.columns.numeric
        }
        owners = {
            c.name: each.role for each in featurizer.catalogues for c in each.categorical_columns
        }
        named = [
            (c.name, owners.get(c.name)) for c in featurizer.single_valued + featurizer.multi_valued
        ]
        self.fields = [("", "user")] * bool(featurizer.users) + named
        self.numbers = [each.role for each in featurizer.catalogues for _ in each.numeric_columns]
        self.of_users, self.of_items = (self._tables(role) for role in ("user", "item"))
        tables = scorer.lookup.layout.split(scorer.server.vectors, "")
        self.of_context = {
            c.name: tables[f"column.{c.name}"].clone() for c in self.columns.categorical
        }

    def forward(self, tensors: list[Tensor]) -> tuple[Tensor, ...]:
        given = dict(zip(self.examples, tensors, strict=True))
        user, history, items = given["user"], given["history"], given["items"]
        rows, shown = items.shape[0], torch.cat([items, history])
        of = {"user": (self.of_users, user), "item": (self.of_items, items)}
        taken = {
            role: {kind: tables[kind][picks] for kind in ("fields", "numeric")}
            for role, (tables, picks) in of.items()
        }
        fields = [
            taken[role]["fields"][:, self._place(field, role)]
            if role
            else self._category(name, given)
            for field, (name, role) in enumerate(self.fields)
        ]
        numbers = [_scaled(given[f"context.{c.name}"], c) for c in self.columns.numeric]
        numbers += [taken[role]["numeric"] for role in of]
        places, tables = torch.arange(shown.shape[0]), self.of_items
        inputs = Inputs(
            fields=torch.cat(
                [
                    torch.zeros(rows, 0, self.model.dim),
                    *(f.expand(rows, -1)[:, None] for f in fields),
                ],
                1,
            ),
            numeric=torch.cat([each.expand(rows, -1, -1) for each in numbers], 2).flatten(1),
            items=tables["items"][shown],
            outputs={name: tables[name][shown] for name in self.model.towers},
            candidates=(candidates := Selection(places[:rows], places, places)),
            history=Shared.one(Selection(places[rows:], places, places)),
            rivals=candidates,
            item_numeric=tables["numeric"][shown].flatten(1),
            new=tables["new"][shown],
        )
        scores = self.scorer.finish(self.model(inputs))
        if not isinstance(self.scorer, Retriever):
            return (scores,)
        towers = self.scorer.model
        return scores, towers.embed_users(inputs, towers.embed_items(inputs))[0]

    def _place(self, field: int, role: str) -> int:
        return sum(owner == role for _, owner in self.fields[:field])

    def _category(self, name: str, given: dict[str, Tensor]) -> Tensor:
        vectors = self.of_context[name][given[f"context.{name}"]]
        return vectors.sum(0, keepdim=True) * torch.ones_like(vectors[:, :1]).sum().rsqrt()

    @torch.no_grad()
    def _tables(self, role: str) -> dict[str, Tensor]:
        """Look up every user, or every item, and keep the parts of the inputs that are its own."""
        lookup, parts = self.scorer.lookup, []
        catalogue = lookup.featurizer.catalogue(role)
        fields = [place for place, (_, owner) in enumerate(self.fields) if owner == role]
        numbers = [
            place
            for place, owner in enumerate(self.numbers, len(self.columns.numeric))
            if owner == role
        ]
        for start in range(0, size := catalogue.size if catalogue else UNKNOWN + 1, ITEMS_AT_ONCE):
            rows = np.zeros(min(size - start, ITEMS_AT_ONCE), row_type(self.columns, rated=False))
            rows[role] = start + np.arange(len(rows))
            inputs = lookup(
                Split(role, rows, lookup.featurizer, NO_HISTORIES).whole(), self.scorer.server
            )
            numeric = inputs.numeric.view(len(rows), 2, inputs.numeric.shape[1] // 2)
            part = {"fields": inputs.fields[:, fields], "numeric": numeric[..., numbers]}
            if role == "item":
                part |= {"items": inputs.items, "new": inputs.new, **inputs.outputs}
            parts.append({name: each[: len(rows)] for name, each in part.items()})
        return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}


def _scaled(value: Tensor, column: NumericColumn) -> Tensor:
    """Do what `NumericColumn.scale` does. Return `[1, 2, 1]`: the value, and 1 if missing."""
    centre, spread = (
        torch.tensor(each, dtype=torch.float64) for each in (column.centre, column.spread or np.inf)
    )
    scaled = ((value - centre) / spread).float().asinh().clamp(-LIMIT, LIMIT)
    missing = value.isnan()
    return torch.stack([scaled.masked_fill(missing, 0), missing.float()], dim=1)[..., None]
