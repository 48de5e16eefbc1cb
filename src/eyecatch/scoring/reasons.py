"""Which items of a user's past a score rests on."""

import numpy as np

from eyecatch.data import Split
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.scoring.answers import Reason
from eyecatch.scoring.base import EventScorer
from eyecatch.scoring.queries import Past, Queries

MOST_TRIED = 500


def find_reasons(
    scorer: EventScorer, context: Split, user: int, past: Past, item: int
) -> tuple[float, list[Reason]]:
    """Return a candidate's score, and each past item's part in it, the weightiest first."""
    catalogue, longest = context.featurizer.items, context.featurizer.history_length
    assert catalogue
    past = past._replace(history=past.history[max(len(past.history) - longest, 0) :])
    read = past.history if scorer.reads_context else past.met[: past.usable]
    tried = [each for each in dict.fromkeys(read[::-1].tolist()) if each != UNKNOWN][:MOST_TRIED]
    queries = Queries.given(context, user, [past, *map(past.without, tried)])
    score, *without = scorer.score_all(queries, np.array([item]))[:, 0].tolist()
    layers = {
        _title(name): each.numpy() for name, each in scorer.attention(queries[:1], item).items()
    }
    reasons = []
    for each, id, other in zip(tried, catalogue.ids.lookup(tried), without, strict=True):
        own = {name: weights[past.history == each] for name, weights in layers.items()}
        shares = [np.abs(own[name]).sum() / (np.abs(layers[name]).sum() or 1) for name in layers]
        reasons.append(
            Reason(
                id=id,
                attention=float(np.mean(shares)) if layers else None,
                layers={name: float(weights.sum()) for name, weights in own.items()},
                effect=score - other,
            )
        )
    return score, sorted(reasons, key=lambda each: (-(each.attention or 0), -abs(each.effect)))


def _title(layer: str) -> str:
    """Turn `preferences.extractors.image.by_ids` into `image by ids`."""
    words = layer.removeprefix("preferences.extractors.").replace("interest", "ids")
    return words.replace(".", " ").replace("_", " ")
