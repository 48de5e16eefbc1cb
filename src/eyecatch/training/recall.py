"""The task of finding a click's item in the whole catalogue."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from eyecatch.data import Split
from eyecatch.data.batch import Batch
from eyecatch.data.shuffle import batch_positions
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError
from eyecatch.hashing import key_of, random_bits
from eyecatch.models.ranker import Inputs
from eyecatch.models.two_tower.model import TwoTower
from eyecatch.models.two_tower.settings import TwoTowerSettings
from eyecatch.scoring.base import Advance
from eyecatch.scoring.queries import Ids
from eyecatch.scoring.retriever import Retriever
from eyecatch.scoring.top import Trial, catalogue_of, count_clicks
from eyecatch.training.served import ServedTask
from eyecatch.training.task import Measures


@dataclass(frozen=True)
class Clicks:
    """One rank's part of a batch of clicks."""

    own: Batch
    items: Ids
    """Of all ranks' parts, so that a row has the same negatives on any number of ranks."""

    def __len__(self) -> int:
        return len(self.own)


class RecallTask(ServedTask):
    """Trains two towers on the clicks alone, by a softmax over the batch's items."""

    scorer_class = Retriever
    model: TwoTower
    settings: TwoTowerSettings

    def _prepare(self) -> None:
        catalogue, rows = catalogue_of(self.dataset), np.asarray(self.train.rows)
        self._clicks = np.flatnonzero(rows["label"])
        if not len(self._clicks):
            raise EyecatchError(
                "the rows to train on hold no click.", "Append more events, or train from nothing."
            )
        self.rows = {**self.rows, "train": len(self._clicks)}
        self._shares = count_clicks(self.train) / len(self._clicks)
        # An item that training never showed must not learn that nobody wants it.
        self._shown = np.flatnonzero(catalogue.rows != UNKNOWN)
        # Were only rare ids hidden, a new item would pass for one that nobody wants.
        first = self.lookup.layout.starts["item"]
        of_items = self._chances[first : first + len(catalogue.counts)]
        of_items += (1 - of_items) * self.settings.hidden_items
        self._trials: dict[str, Trial] = {}
        self._forward = self._dense(self._score)

    def batches(self, epoch: int, start: int) -> Iterator[Clicks]:
        size, rank, ranks = self.settings.batch_size, self.exchange.rank, self.exchange.ranks
        for places in batch_positions(len(self._clicks), size, self.seed, epoch, start):
            positions = self._clicks[places]
            items = np.asarray(self.train.rows)["item"][positions].astype(np.int64)
            yield Clicks(self.train.gather(positions[rank::ranks].copy()), items)

    def learn(self, batch: Clicks, step: int) -> Tensor:
        draws = np.arange(self.settings.random_negatives)
        drawn = self._shown[
            random_bits(key_of(self.seed, "rivals", step), draws) % len(self._shown)
        ]
        rivals = np.union1d(batch.items, drawn)
        with self._autocast():
            inputs = self._look_up(batch.own, step, rivals)
            clicked, logits = self._forward(inputs)
        logits = logits - self._log_chances(rivals, len(batch.items))
        loss = sampled_softmax(clicked, logits, inputs)
        self._descend(loss, batch.own, step)
        return loss.detach()

    def merit(self, measures: Measures) -> tuple[float, ...]:
        return measures["ndcg"] or 0.0, measures["auc"] or 0.0

    def describe(self, measures: Measures) -> str:
        if measures["ndcg"] is None:
            return "has no click on an item that was new to its user"
        line = "nDCG@{k} {ndcg:.4f}   recall@{k} {recall:.4f}   most popular {popular_ndcg:.4f}"
        return line.format_map(measures)

    def _score(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Return the logits of the clicked items `[rows]`, and of the rivals `[rows, rivals]`."""
        items = self.model.embed_items(inputs)
        users = self.model.embed_users(inputs, items)
        clicked = (users * inputs.candidates.take(items)).sum(1)
        return clicked, (users @ inputs.rivals.take(items).T).float()

    def _log_chances(self, rivals: Ids, rows: int) -> Tensor:
        """Return the log of each one's chance of being among a step's rivals: the logQ."""
        missed = (1 - self._shares[rivals]) ** rows
        missed *= (1 - 1 / len(self._shown)) ** self.settings.random_negatives
        return torch.from_numpy(np.log1p(-missed)).float().to(self.device)

    def _evaluate(self, split: Split, advance: Advance) -> Measures:
        measures = super()._evaluate(split, advance)
        if split.name not in self._trials:
            self._trials[split.name] = Trial(self.dataset, split, self.settings.k)
        trial = self._trials[split.name]
        return measures | trial.measure(trial.places(self._frozen)).model_dump()


def sampled_softmax(clicked: Tensor, logits: Tensor, inputs: Inputs) -> Tensor:
    """Sum the loss of picking each `clicked` `[rows]` before its row of `logits` `[rows, rivals]`.

    A row's own item is no negative, and nor are those of its history.
    """
    rows, rivals = logits.shape
    places = torch.arange(max(rows, rivals), device=logits.device)
    # The last column and row take the items that aren't rivals, and the spare entries.
    columns = places.new_full((len(inputs.items),), rivals)
    columns[inputs.rivals.picks] = places[:rivals]
    masked = torch.zeros(rows + 1, rivals + 1, dtype=torch.bool, device=logits.device)
    masked[places[:rows], columns[inputs.candidates.picks]] = True
    masked[inputs.history.rows.picks, columns[inputs.history.items.picks]] = True
    others = logits.masked_fill(masked[:-1, :-1], -torch.inf)
    return -torch.cat([clicked[:, None], others], dim=1).log_softmax(1)[:, 0].sum()
