"""Item-to-item filtering on MovieLens, from the textbook form to the default, step by step."""

from pathlib import Path

import eyecatch

TEXTBOOK = {"neighbours": 0, "average_over": "all", "biases": False, "shrinkage": 0, "damping": 0}
STEPS = {
    "cosine over all items": TEXTBOOK,
    "the 40 nearest": TEXTBOOK | {"neighbours": 40},
    "only those the user rated": TEXTBOOK | {"neighbours": 40, "average_over": "rated"},
    "biases taken out": {"neighbours": 40, "shrinkage": 0, "damping": 0},
    "the default, with shrinkage": {},
}

dataset = eyecatch.add_dataset(Path(__file__).with_name("spec.toml"))
for step, settings in STEPS.items():
    result = eyecatch.train(dataset, "item-knn", settings=settings)
    print(f"{step:30}MSE {result.test.mse:6.3f}   RMSE {result.test.rmse:.3f}")

print("\nFor user 1:")
for item in eyecatch.recommend(result.run, user=1, k=5).items:
    print(f"  film {item.id:>4}, predicted rating {item.score:.2f}")
