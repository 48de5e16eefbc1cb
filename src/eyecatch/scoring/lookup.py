"""From a batch of ids to a model's inputs: deduplicate, ask the server, and pass on vectors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from eyecatch.ams import Selection, Server, TableLayout, bucket, deduplicate, end_to_end
from eyecatch.data import CategoricalColumn, Featurizer, Split
from eyecatch.data.batch import Batch
from eyecatch.data.columns import unpack
from eyecatch.data.histories import NO_HISTORIES
from eyecatch.data.split import row_type
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.hashing import random_bits, random_uniform
from eyecatch.models.layers import Ragged, Shared, sum_pooling
from eyecatch.models.ranker import Inputs, Ranker

Ids = NDArray[np.int64]
NO_IDS = np.empty(0, np.int64)


def table_counts(featurizer: Featurizer) -> dict[str, Ids]:
    """Name a dataset's id tables, and say how many training rows each of their rows has."""
    items, users = featurizer.items, featurizer.users
    return {
        "item": items.counts if items else np.zeros(1, np.int64),
        **({"user": users.counts} if users else {}),
        **{
            f"column.{column.name}": column.table_counts
            for column in featurizer.single_valued + featurizer.multi_valued
        },
    }


@dataclass(frozen=True)
class Hiding:
    """Which ids one training step replaces by the unknown row."""

    key: int
    chances: NDArray[np.float32]
    """For each row of the tables' matrix."""

    def apply(self, ids: Ids, unknown: Ids, counters: Ids) -> Ids:
        return np.where(random_uniform(self.key, counters) < self.chances[ids], unknown, ids)


class _Sets(NamedTuple):
    """The cells of multi-valued columns, each of which becomes its members' pooled vectors."""

    ids: Ids
    offsets: Ids
    shape: tuple[int, int]
    """Columns and rows."""

    @classmethod
    def of(
        cls, members: Ids, offsets: Ids, owners: Ids, starts: Ids, hiding: Hiding | None
    ) -> "_Sets":
        """`owners` numbers the rows alike on every rank, and `starts` places the tables."""
        lengths, shape = np.diff(offsets), (len(starts), len(owners))
        unknown = starts.repeat(len(owners)).repeat(lengths)
        ids = members + unknown
        if hiding:
            cells = random_bits(0, (owners * len(starts) + np.arange(len(starts))[:, None]).ravel())
            ids = hiding.apply(ids, unknown, cells.view(np.int64).repeat(lengths) + members)
        return cls(ids, offsets, shape)

    def pool(self, vectors: Tensor, picks: Selection) -> Tensor:
        """Return `[rows, columns, dim]`."""
        cells = Ragged.of(picks, torch.from_numpy(self.offsets).to(vectors.device))
        return sum_pooling(vectors, cells).view(*self.shape, vectors.shape[1]).transpose(0, 1)


class _Items(NamedTuple):
    """What a batch says of its distinct items, before any vector is fetched."""

    items: Ids
    ids: Ids
    """`[items, columns]`: the rows of their ids and categories in the tables' matrix."""
    members: Ids
    offsets: Ids
    """With `members`, their multi-valued columns."""
    inputs: dict[str, Any]
    """Those of the model's that need no vectors."""


class Lookup:
    """Builds a model's inputs, in the same way for training, evaluation and prediction."""

    def __init__(
        self,
        featurizer: Featurizer,
        model: Ranker,
        device: torch.device,
        rank: int = 0,
        ranks: int = 1,
    ) -> None:
        self.featurizer, self.device = featurizer, device
        sizes = {name: len(counts) for name, counts in table_counts(featurizer).items()}
        self.layout = TableLayout(sizes, model.dim, rank, ranks)
        starts, items = self.layout.starts, featurizer.items
        self._item_columns = items.categorical_columns if items else []

        def starts_of(first: list[str], columns: list[CategoricalColumn], several: bool) -> Ids:
            names = [f"column.{c.name}" for c in columns if bool(c.separator) == several]
            return np.array([starts[name] for name in first + names], np.int64)

        user = ["user"] if featurizer.users else []
        self._item_starts = starts_of(["item"], self._item_columns, several=False)
        self._field_starts = starts_of(user, featurizer.categorical, several=False)
        self._item_set_starts = starts_of([], self._item_columns, several=True)
        self._field_set_starts = starts_of([], featurizer.categorical, several=True)
        self._plain: dict[int, _Items] = {}

    def __call__(
        self, batch: Batch, server: Server, hiding: Hiding | None = None, rivals: Ids = NO_IDS
    ) -> Inputs:
        found = self._plain.get(len(batch)) or self._find_items(batch, rivals)
        items, positions = found.items, batch.position.numpy()
        of_items, of_fields = found.ids, self._field_rows(batch) + self._field_starts
        if hiding:
            # Counted by item and by row of the split, so that every rank hides the same.
            # Even counters are the items', and odd ones the rows'.
            of_items = hiding.apply(of_items, self._item_starts, 2 * _cells(items, of_items))
            cells = _cells(positions, of_fields)
            of_fields = hiding.apply(of_fields, self._field_starts, 2 * cells + 1)
        sets = []
        if len(self._field_set_starts):
            members, offsets = batch.members.numpy(), batch.member_offsets.numpy()
            sets = [
                _Sets.of(found.members, found.offsets, 2 * items, self._item_set_starts, hiding),
                _Sets.of(members, offsets, 2 * positions + 1, self._field_set_starts, hiding),
            ]
        ids, (for_items, for_fields, *for_sets) = _joining(batch)(
            of_items.ravel(), of_fields.ravel(), *(each.ids for each in sets)
        )
        vectors, outputs = server.fetch(ids, items)
        device, dim = self.device, self.layout.width
        parts = [
            for_items.to(device).take(vectors).view(*of_items.shape, dim),
            for_fields.to(device).take(vectors).view(*of_fields.shape, dim),
        ]
        for place, (each, picks) in enumerate(zip(sets, for_sets, strict=True)):
            parts[place] = torch.cat([parts[place], each.pool(vectors, picks.to(device))], dim=1)
        return Inputs(
            fields=parts[1],
            numeric=torch.cat([batch.numeric, batch.missing], dim=1).to(device),
            items=_padded(parts[0].sum(1)),
            outputs={name: _padded(each) for name, each in outputs.items()},
            **found.inputs,
        )

    def of_items(self, items: Ids, server: Server) -> Inputs:
        """Look up sorted, distinct items alone, as the candidates of no one."""
        rows = np.zeros(len(items), row_type(self.featurizer.event_columns, rated=False))
        rows["item"] = items
        return self(Split("items", rows, self.featurizer, NO_HISTORIES).whole(), server)

    def _find_items(self, batch: Batch, rivals: Ids) -> _Items:
        history, device = batch.history.numpy(), self.device
        if not batch.shares_history:
            history = np.pad(history, (0, bucket(len(history)) - len(history)))
        items, selections = _joining(batch)(batch.item.numpy(), history, rivals)
        candidates, entries, others = (
            each.among(bucket(len(items))).to(device) for each in selections
        )
        rows, members, offsets = items[:, None], NO_IDS, NO_IDS
        numbers = torch.empty(len(items), 0)
        if catalogue := self.featurizer.items:
            single, members, offsets = unpack(self._item_columns, catalogue.categorical[items])
            rows = np.column_stack([catalogue.rows[items], single])
            numbers = torch.from_numpy(catalogue.numeric[items])
        inputs = {
            "candidates": candidates,
            "history": Shared.one(entries)
            if batch.shares_history
            else Ragged.of(entries, batch.offsets.to(device)),
            "rivals": others,
            "item_numeric": _padded(torch.cat([numbers.nan_to_num(), numbers.isnan()], 1)).to(
                device
            ),
            "new": _padded(torch.from_numpy(rows[:, :1] == UNKNOWN)).view(-1).to(device),
        }
        found = _Items(items, rows + self._item_starts, members, offsets, inputs)
        if not catalogue and torch.is_grad_enabled():
            # In a plain table, this follows from the number of rows alone.
            self._plain[len(batch)] = found
        return found

    def _field_rows(self, batch: Batch) -> NDArray[np.integer]:
        users, categorical = self.featurizer.users, batch.categorical.numpy()
        if not users:
            return categorical
        return np.column_stack([users.rows[batch.user.numpy()], categorical])


def _joining(batch: Batch) -> Callable[..., tuple[Ids, list[Selection]]]:
    """One user's candidates are distinct already, and a lone frozen server takes any order."""
    return end_to_end if batch.shares_history else deduplicate


def _padded(matrix: Tensor) -> Tensor:
    return pad(matrix, (0, 0, 0, bucket(len(matrix)) - len(matrix)))


def _cells(rows: Ids, table: Ids) -> Ids:
    """Number the cells of `table`, whose rows have the global numbers `rows`."""
    columns = table.shape[1]
    cells: Ids = rows[:, None] * columns + np.arange(columns)
    return cells
