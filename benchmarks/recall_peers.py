"""LensKit and implicit, in the peers' environment. Each task prints one JSON document."""

import json
import os
import sys
import time
from itertools import product

# implicit asks for this, since its own threads would otherwise each start more.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, load_npz

K = 10


def lenskit(folder: str) -> dict:
    """Fit item kNN on each fold and predict its test ratings, from frames in memory."""
    from lenskit.batch import predict
    from lenskit.data import ItemListCollection, from_interactions_df
    from lenskit.knn import ItemKNNScorer
    from lenskit.pipeline import predict_pipeline

    errors, seconds, names = [], [], ["user_id", "item_id", "rating", "timestamp"]
    for fold in range(1, 6):
        base, test = (
            pd.read_csv(f"{folder}/u{fold}.{part}", sep="\t", names=names)
            for part in ("base", "test")
        )
        train, test = from_interactions_df(base), ItemListCollection.from_df(test, ["user_id"])
        start = time.perf_counter()
        pipeline = predict_pipeline(ItemKNNScorer(max_nbrs=20), fallback=True)
        pipeline.train(train)
        predicted = predict(pipeline, test, n_jobs=1)
        seconds.append(time.perf_counter() - start)
        rows = predicted.to_df()
        errors.append(float(np.sqrt(np.square(rows["score"] - rows["rating"]).mean(skipna=False))))
    return {"rmse": errors, "seconds": seconds}


def cosine(path: str, neighbours: str) -> dict:
    """Fit implicit's cosine model on a ready matrix."""
    from implicit.nearest_neighbours import CosineRecommender

    events = csr_matrix(load_npz(path), dtype=np.float64)
    start = time.perf_counter()
    CosineRecommender(K=int(neighbours)).fit(events, show_progress=False)
    return {"seconds": time.perf_counter() - start}


def als(folder: str) -> dict:
    """Choose ALS's settings on validation, and measure three seeds of those on the test clicks."""
    from implicit.als import AlternatingLeastSquares

    train = csr_matrix(load_npz(f"{folder}/train.npz"))

    def ndcg(split: str, seed: int, factors: int, penalty: float, alpha: float) -> float:
        model = AlternatingLeastSquares(factors, penalty, alpha, random_state=seed)
        model.fit(train, show_progress=False)
        histories, seen = (load_npz(f"{folder}/{split}-{x}.npz") for x in ("histories", "seen"))
        # This is what `recommend(recalculate_user=True)` does, with our list of what to leave out.
        users = model.recalculate_user(np.arange(histories.shape[0]), csr_matrix(histories))
        scores = users @ model.item_factors.T
        scores[seen.nonzero()] = scores[:, 0] = -np.inf
        hits = np.argsort(-scores, axis=1)[:, :K] == np.load(f"{folder}/{split}.npy")[:, None]
        return float((hits / np.log2(np.arange(K) + 2)).sum(1).mean())

    grid = product((16, 32, 64), (1.0, 10.0, 50.0), (1.0, 4.0))
    best = max(grid, key=lambda settings: ndcg("valid", 0, *settings))
    return {"settings": best, "ndcg": np.mean([ndcg("test", seed, *best) for seed in range(3)])}


if __name__ == "__main__":
    task, *arguments = sys.argv[1:]
    print(json.dumps({"lenskit": lenskit, "cosine": cosine, "als": als}[task](*arguments)))
