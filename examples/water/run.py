"""Fit logistic regression to 53 simulated water samples, and plot the boundary that it learns."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure
from pyarrow import csv
from samples import SAMPLES, east, north, polluted

import eyecatch
from eyecatch.data import Spec

with TemporaryDirectory() as folder:
    path = Path(folder) / "water.csv"
    csv.write_csv(pa.table({"east": east, "north": north, "polluted": polluted}), path)
    events = {"path": str(path), "label": "polluted", "numeric": ["east", "north"]}
    dataset = eyecatch.add_dataset(Spec.parse({"name": "water", "events": events}, "water"))
model = eyecatch.load_model(eyecatch.train(dataset, "logistic").run)

right = (model.score(pa.table({"east": east, "north": north})) > 0.5) == polluted
print(f"{right.sum()} of the {SAMPLES} samples are on the right side, training rows included.")

x, y = np.meshgrid(*[np.linspace(0, 10, 101)] * 2)
chances = model.score(pa.table({"east": x.ravel(), "north": y.ravel()})).reshape(x.shape)
figure = Figure(figsize=(6, 5), layout="constrained")
axes = figure.subplots()
shades = axes.contourf(x, y, chances, np.linspace(0, 1, 11), cmap="RdBu_r", alpha=0.35)
axes.contour(x, y, chances, [0.5], colors="black")
axes.scatter(east[~polluted], north[~polluted], color="#0072B2", label="clean")
axes.scatter(east[polluted], north[polluted], color="#D55E00", marker="^", label="polluted")
axes.set(xlabel="km east", ylabel="km north", title="Simulated water samples")
figure.colorbar(shades, label="chance of pollution")
figure.legend(loc="outside lower center", ncols=2, frameon=False)
figure.savefig(out := sys.argv[1] if sys.argv[1:] else "water.png")
print(f"The plot is in {out}.")
