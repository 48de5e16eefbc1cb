import csv
import json

import numpy as np
import pytest
import soundfile
from PIL import Image

import eyecatch
from eyecatch.data import add_dataset
from eyecatch.workspace import Workspace


class Shop:
    """A folder of a user's files, and the workspace that they are registered in."""

    def __init__(self, folder, workspace):
        self.folder, self.workspace = folder, Workspace(workspace)
        folder.mkdir()

    @staticmethod
    def log(rows=400, *, users=12, items=30, times=150, seed=0, start=0):
        """Return random events in time order, many of which share a timestamp."""
        random = np.random.default_rng(seed)
        return [
            {
                "user": f"u{random.integers(users)}",
                "item": f"i{random.integers(items)}",
                "ts": int(time),
                "clicked": int(random.integers(2)),
                "device": str(random.choice(["phone", "desk", ""])),
                "price": round(float(random.lognormal()), 3),
                "page": f"p{time // 7}",
            }
            for time in start + np.sort(random.integers(times, size=rows))
        ]

    def write(self, name, rows):
        with (self.folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return self.folder / name

    def spec(self, name="shop", items=None, users=None, encoders=None, **events):
        """Write a spec. Keywords change the keys of `[events]`, and `None` leaves one out."""
        usual = {"user": "user", "item": "item", "time": "ts", "label": "clicked"}
        events = {"path": "events.csv"} | usual | events
        tables = {"events": events, "items": items, "users": users, "encoders": encoders}
        lines = [f"name = {json.dumps(name)}"]
        for table, keys in tables.items():
            lines.append(f"[{table}]")
            for key, value in (keys or {}).items():
                if value is not None:
                    lines.append(f"{key} = {json.dumps(value, separators=(',', '='))}")
        (self.folder / "spec.toml").write_text("\n".join(lines))
        return self.folder / "spec.toml"

    def add(self, rows, **keys):
        self.write("events.csv", rows)
        return add_dataset(self.spec(**keys), self.workspace)

    def append(self, rows, name="shop", *, images=None, text=None, audio=None, **tables):
        """Append rows, with those of the side tables `items` and `users`."""
        files = {key: self.write(f"new-{key}.csv", table) for key, table in tables.items()}
        places = {"images": images, "text": text, "audio": audio}
        files |= {key: self.folder / place for key, place in places.items() if place}
        return eyecatch.append_dataset(name, self.write("day.csv", rows), **files)

    def record(self, pitches, folder="clips"):
        (self.folder / folder).mkdir(exist_ok=True)
        for stem, pitch in pitches.items():
            tone = np.sin(2 * np.pi * pitch * np.arange(2000) / 8000) / 2
            soundfile.write(self.folder / folder / f"{stem}.wav", tone, 8000)

    def paint(self, colours, folder="photos"):
        (self.folder / folder).mkdir(exist_ok=True)
        for stem, colour in colours.items():
            Image.new("RGB", (8, 8), colour).save(self.folder / folder / f"{stem}.png")

    def read(self, dataset, rows, *, labelled=True, keep=None):
        path = self.write("new.csv", rows)
        return dataset.read(path, labelled=labelled, keep=keep, scratch=self.folder / "scratch")

    @staticmethod
    def decode(*splits):
        """Return `(time, user, item, label, history)` for each row, through the loader."""
        decoded = []
        for split in splits:
            [batch] = split.batches(len(split), shuffle=False)
            users, items = split.featurizer.users.ids, split.featurizer.items.ids
            history, offsets = items.lookup(batch.history), batch.offsets.tolist()
            decoded += zip(
                (split.rows["time"] // 10**6).tolist(),
                users.lookup(batch.user),
                items.lookup(batch.item),
                batch.label.int().tolist(),
                [tuple(history[offsets[row] : offsets[row + 1]]) for row in range(len(batch))],
                strict=True,
            )
        return decoded


@pytest.fixture
def shop(tmp_path, workspace):
    return Shop(tmp_path / "o'shop [1]", workspace)
