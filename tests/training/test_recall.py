"""What the two towers learn."""

import numpy as np
import pytest

import eyecatch


def test_pictures_raise_recall_and_bring_in_new_products(shop):
    seeing = eyecatch.train(shop, "two-tower").test
    blind = eyecatch.train(shop, "two-tower", settings={"preferences": False}).test
    assert seeing.recall > blind.recall
    assert seeing.cold_recall > max(2 * blind.cold_recall, 0.05)


def test_the_correction_keeps_popular_items_popular(add_log):
    """In-batch negatives are drawn by popularity, so uncorrected, all items would score alike."""
    random, chances = np.random.default_rng(0), 1 / np.arange(1, 201)
    log = {"user": range(20_000), "item": random.choice(200, 20_000, p=chances / chances.sum())}
    settings = {"batch_size": 32, "max_steps": 400, "random_negatives": 0, "hidden_items": 0}
    settings |= {"validate_every": 400}
    run = eyecatch.train(add_log(log, user="user", item="item"), "two-tower", settings=settings).run
    scores = {int(item.id): item.score for item in eyecatch.recommend(run, "new", k=200).items}
    slope, _ = np.polyfit(np.log(chances[:50]), [scores[item] for item in range(50)], 1)
    assert slope == pytest.approx(1, abs=0.25)


def test_a_rows_own_item_is_no_negative_though_the_batch_has_it_again(add_log):
    """With a single item, every rival is the row's own, and so there is nothing to get wrong."""
    log = {"user": range(200), "item": "only", "clicked": [1, 0] * 100}
    dataset = add_log(log, user="user", item="item", label="clicked")
    run = eyecatch.train(dataset, "two-tower", settings={"max_steps": 2}).run
    assert eyecatch.open_run(run).curves.last_values()["train/loss"] == 0
