import numpy as np
import torch

from eyecatch.models import parse_settings
from eyecatch.ranks.exchange import Exchange
from eyecatch.training import ClickTask
from eyecatch.training.taste import draw_rivals, taste_loss


def test_the_taste_loss_matches_a_row_by_row_reference(shop):
    task = ClickTask(shop, "dicm", parse_settings("dicm", {"device": "cpu"}), 0, Exchange())
    batch = next(iter(shop.train.batches(200)))
    rivals = draw_rivals(shop.train, key=5)
    inputs = task.lookup(batch, task.server, rivals=rivals)
    images = task.server.freeze(task.model.towers).outputs["image"]

    expected, masked = 0.0, 0
    for label, item, history in zip(batch.label, batch.item, batch.padded_history(), strict=True):
        if label and history.any():
            others = torch.from_numpy(rivals[rivals != int(item)])
            logits = images[torch.cat([item[None], others])] @ images[history[history > 0]].mean(0)
            expected -= logits.log_softmax(0)[0]
            masked += len(rivals) - len(others)
    assert masked
    torch.testing.assert_close(taste_loss(inputs.outputs["image"], inputs, batch), expected)


def test_rivals_never_come_from_held_out_rows(shop):
    rivals = np.concatenate([draw_rivals(shop.train, key) for key in range(20)])
    assert set(rivals) <= set(shop.train.rows["item"]) < set(range(shop.featurizer.items.size))
