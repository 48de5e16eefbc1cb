"""The task of predicting clicks."""

from collections.abc import Iterable

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from eyecatch.data.batch import Batch
from eyecatch.errors import EyecatchError
from eyecatch.hashing import key_of
from eyecatch.scoring import Metrics
from eyecatch.scoring.lookup import NO_IDS
from eyecatch.training.served import ServedTask
from eyecatch.training.task import Measures
from eyecatch.training.taste import draw_rivals, taste_loss


class ClickTask(ServedTask):
    """Trains a ranker on a dataset's labels, by log loss."""

    def _prepare(self) -> None:
        self._forward = self._dense(self.model.__call__)

    def batches(self, epoch: int, start: int) -> Iterable[Batch]:
        size, rank, ranks = self.settings.batch_size, self.exchange.rank, self.exchange.ranks
        return self.train.batches(
            size, seed=self.seed, epoch=epoch, start=start, rank=rank, ranks=ranks
        )

    def learn(self, batch: Batch, step: int) -> Tensor:
        model, rivals = self.model, NO_IDS
        if model.taste_weight:
            rivals = draw_rivals(self.train, key_of(self.seed, "rivals", step))
        with self._autocast():
            inputs = self._look_up(batch, step, rivals)
            logits = self._forward(inputs)
        if logits.shape != (len(batch),):
            raise EyecatchError(
                f"the model gave the shape {list(logits.shape)} for {len(batch):,} rows.",
                "Return one logit a row from forward, as with .view(-1).",
            )
        labels = batch.label.to(self.device)
        total = clicks = binary_cross_entropy_with_logits(logits, labels, reduction="sum")
        for outputs in inputs.outputs.values() if model.taste_weight else ():
            total = total + model.taste_weight * taste_loss(outputs, inputs, batch)
        self._descend(total, batch, step)
        return clicks.detach()

    def merit(self, measures: Measures) -> tuple[float, ...]:
        # Log loss decides where AUC is level or undefined.
        metrics = Metrics.model_validate(measures)
        return metrics.auc or 0.0, -metrics.logloss

    def describe(self, measures: Measures) -> str:
        auc = "undefined" if measures["auc"] is None else f"{measures['auc']:.4f}"
        return f"AUC {auc}   log loss {measures['logloss']:.4f}"
