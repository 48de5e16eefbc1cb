"""Register scikit-learn's 8x8 digits as the table `digits`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.datasets import load_digits

import eyecatch
from eyecatch.data import Spec

digits = load_digits(as_frame=True)
# Some pixels at the edges are blank in nearly every picture.
pixels = [name for name in digits.feature_names if (digits.data[name] > 0).mean() > 0.01]
with TemporaryDirectory() as folder:
    digits.frame.to_csv(path := Path(folder) / "digits.csv", index=False)
    # A label is yes or no, but a rating keeps its number too, and the script trains on that.
    events = {"path": str(path), "label": "target", "positive_from": 5, "numeric": pixels}
    dataset = eyecatch.add_dataset(Spec.parse({"name": "digits", "events": events}, "digits"))
print(f"{dataset.ref}: {dataset.summary.rows}")
