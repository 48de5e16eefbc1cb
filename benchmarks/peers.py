"""Train one peer on exported batches, and print its speed and AUC as JSON.

This runs in the peers' own environment. Each peer gets its batches ready-made, fused Adam, no
regulariser, and ReLU where it lets one choose. Only its steps are timed, less the first three.
"""

import argparse
import copy
import json
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy

BATCH, DIM, ATTENTION, HIDDEN, TOWER = 1024, 16, [64, 16], [200, 80], [256, 64, 12]
HISTORY, WARM_UP = 50, 3

Columns = Mapping[str, np.ndarray]


class Peer(nn.Module):
    """`prepare` makes a batch ready, off the clock, and `forward` maps it to probabilities."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        tables = np.load(folder / "tables.npz")
        self.user_rows = torch.from_numpy(tables["user_rows"]).long()
        self.item_rows = torch.from_numpy(tables["item_rows"]).long()
        self.users, self.items = int(self.user_rows.max()) + 1, int(self.item_rows.max()) + 1

    def prepare(self, user: Tensor, item: Tensor, history: Tensor) -> tuple[Tensor, ...]:
        return self.user_rows[user], self.item_rows[item], self.item_rows[history]


class FuxiCtr(Peer):
    """Its wheel has DIN's layers but not the plain model, which is composed of them here."""

    def __init__(self, folder: Path) -> None:
        from fuxictr.features import FeatureMap
        from fuxictr.pytorch.layers import DIN_Attention, FeatureEmbeddingDict, MLP_Block

        super().__init__(folder)
        features = FeatureMap("benchmark", str(folder))
        features.features = {
            "user": {"type": "categorical", "vocab_size": self.users},
            "item": {"type": "categorical", "vocab_size": self.items, "padding_idx": 0},
            "history": {"type": "sequence", "share_embedding": "item"},
        }
        self.embed = FeatureEmbeddingDict(features, DIM)
        self.attention = DIN_Attention(DIM, ATTENTION)
        self.top = MLP_Block(3 * DIM, HIDDEN, output_dim=1, output_activation="sigmoid")

    def forward(self, user: Tensor, item: Tensor, history: Tensor) -> Tensor:
        vectors = self.embed({"user": user, "item": item, "history": history})
        interest = self.attention(vectors["item"], vectors["history"], history != 0)
        return self.top(torch.cat([vectors["user"], vectors["item"], interest], dim=1))


class DeepCtr(Peer):
    def __init__(self, folder: Path) -> None:
        # Its only use of `requests` is a version check on import, which has no switch.
        sys.modules["requests"] = Mock()
        from deepctr_torch.inputs import SparseFeat, VarLenSparseFeat
        from deepctr_torch.models import DIN

        super().__init__(folder)
        history = SparseFeat("hist_item", self.items, DIM, embedding_name="item")
        features = [SparseFeat("user", self.users, DIM), SparseFeat("item", self.items, DIM)]
        features.append(VarLenSparseFeat(history, maxlen=HISTORY, length_name="length"))
        self.din = DIN(
            features,
            ["item"],
            dnn_hidden_units=HIDDEN,
            att_hidden_size=ATTENTION,
            att_activation="relu",
            l2_reg_embedding=0,
        )

    def prepare(self, user: Tensor, item: Tensor, history: Tensor) -> tuple[Tensor, ...]:
        columns = [*super().prepare(user, item, history), history.count_nonzero(dim=1)]
        return (torch.column_stack(columns).float(),)

    def forward(self, columns: Tensor) -> Tensor:
        return self.din(columns)


class TorchRecHub(Peer):
    def __init__(self, folder: Path) -> None:
        from torch_rechub.basic.features import SequenceFeature, SparseFeature
        from torch_rechub.models.ranking import DIN

        super().__init__(folder)
        self.din = DIN(
            [SparseFeature("user", self.users, DIM)],
            [SequenceFeature("history", self.items, DIM, pooling="concat", shared_with="item")],
            [SparseFeature("item", self.items, DIM, padding_idx=0)],
            {"dims": HIDDEN},
            {"dims": ATTENTION, "activation": "relu"},
        )

    def forward(self, user: Tensor, item: Tensor, history: Tensor) -> Tensor:
        return self.din({"user": user, "item": item, "history": history})


class CarefulDicm(Peer):
    """The paper's DICM in plain PyTorch: the tower once per distinct image, padding, fp32."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.raw = torch.from_numpy(np.load(folder / "raw.npy")).view(torch.bfloat16).float()
        self.user, self.item = nn.Embedding(self.users, DIM), nn.Embedding(self.items, DIM)
        for table in (self.user, self.item):
            nn.init.normal_(table.weight, std=0.01)
        image = TOWER[-1]
        self.tower = _mlp([self.raw.shape[1], *TOWER], nn.PReLU)
        self.attention = nn.ModuleList(
            _mlp([width, *ATTENTION, 1], nn.ReLU) for width in (3 * DIM, 3 * image, DIM + image)
        )
        self.top = _mlp([3 * DIM + 3 * image, *HIDDEN, 1], nn.ReLU)

    def prepare(self, user: Tensor, item: Tensor, history: Tensor) -> tuple[Tensor, ...]:
        return *super().prepare(user, item, history), torch.column_stack([item, history])

    def forward(self, user: Tensor, item: Tensor, history: Tensor, shown: Tensor) -> Tensor:
        distinct, places = shown.unique(return_inverse=True)
        images = nn.functional.embedding(places, self.tower(self.raw.index_select(0, distinct)))
        ids, past_ids = self.item(item), self.item(history)
        image, past_images = images[:, 0], images[:, 1:]
        by_ids, by_image = ids[:, None].expand_as(past_ids), image[:, None].expand_as(past_images)
        channels = [
            (past_ids, [by_ids, past_ids, by_ids * past_ids]),
            (past_images, [by_image, past_images, by_image * past_images]),
            (past_images, [by_ids, past_images]),
        ]
        filled = (history != 0)[:, :, None]
        pooled = [
            (attend(torch.cat(inputs, dim=2)) * filled * keys).sum(dim=1)
            for attend, (keys, inputs) in zip(self.attention, channels, strict=True)
        ]
        return self.top(torch.cat([self.user(user), ids, image, *pooled], dim=1)).sigmoid()


def _mlp(widths: list[int], activation: type[nn.Module]) -> nn.Sequential:
    layers = nn.Sequential(nn.Linear(widths[0], widths[1]))
    for width in widths[2:]:
        layers.extend([activation(), nn.Linear(layers[-1].out_features, width)])
    return layers


PEERS = {
    "FuxiCTR": FuxiCtr,
    "DeepCTR-Torch": DeepCtr,
    "Torch-RecHub": TorchRecHub,
    "careful baseline": CarefulDicm,
}


def split_ratings(path: Path, folder: Path, rows: int) -> dict[str, Columns]:
    """Make from MovieLens's own file what an export holds, as a user of the peer would."""
    import pandas as pd

    log = pd.read_csv(path, sep="\t", names=["user", "item", "rating", "time"])
    log = log.sort_values("time", ignore_index=True).assign(label=lambda log: log["rating"] >= 4)
    columns = {name: log[name].to_numpy(np.int32) for name in ("label", "user", "item")}
    columns["history"] = history = np.zeros((len(log), HISTORY), np.int32)
    for _, own in log.groupby("user"):
        liked = own[own["label"]]
        ends = liked["time"].searchsorted(own["time"])[:, None] + np.arange(HISTORY)
        history[own.index] = np.append(np.zeros(HISTORY, np.int32), liked["item"])[ends]
    train, valid, test = np.split(np.arange(len(log)), [len(log) * 8 // 10, len(log) * 9 // 10])
    tables = {}
    for role in ("user", "item"):
        # Row 0 is for padding, and row 1 for what training never saw.
        seen, table = np.unique(columns[role][train]), np.arange(log[role].max() + 1).clip(max=1)
        table[seen], tables[f"{role}_rows"] = 2 + np.arange(len(seen)), table
    np.savez(folder / "tables.npz", **tables)
    random = np.random.default_rng(0)
    epochs = np.concatenate([random.permutation(train) for _ in range(0, rows, len(train))])
    chosen = {"train": epochs, "valid": valid, "test": test}
    return {
        split: {name: each[at] for name, each in columns.items()} for split, at in chosen.items()
    }


def batches_of(stored: Columns, size: int = BATCH) -> list[tuple[Tensor, ...]]:
    columns = (torch.from_numpy(stored[name]) for name in ("label", "user", "item", "history"))
    return list(zip(*(column.split(size) for column in columns), strict=True))


@torch.no_grad()
def measure_auc(peer: Peer, split: Columns) -> float:
    batches = batches_of(split)
    peer.eval()
    scores = torch.cat([peer(*peer.prepare(*ids)).view(-1) for _, *ids in batches])
    peer.train()
    return roc_auc_score(torch.cat([label for label, *_ in batches]), scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--validate-every", type=int, help="and test the best weights")
    parser.add_argument("--batch", type=int, default=BATCH)
    parser.add_argument("--from-ratings", type=Path, help="in place of exported batches")
    options = parser.parse_args()
    folder = options.folder
    if options.from_ratings:
        splits = split_ratings(options.from_ratings, folder, options.steps * options.batch)
    else:
        splits = {name: np.load(folder / f"{name}.npz") for name in ("train", "valid", "test")}

    torch.manual_seed(0)
    peer = PEERS[options.peer](folder)
    adam = torch.optim.Adam(peer.parameters(), lr=1e-3, fused=True)
    samples, seconds, valid, best = 0, 0.0, {"auc": 0.0}, None
    batches = batches_of(splits["train"], options.batch)[: options.steps]
    for step, (label, *ids) in enumerate(batches, 1):
        inputs, label = peer.prepare(*ids), label.float()
        start = time.perf_counter()
        binary_cross_entropy(peer(*inputs).view(-1), label).backward()
        adam.step()
        adam.zero_grad()
        if step > WARM_UP:
            samples, seconds = samples + len(label), seconds + time.perf_counter() - start
        due = options.validate_every and step % options.validate_every == 0
        if due and (auc := measure_auc(peer, splits["valid"])) > valid["auc"]:
            valid, best = {"auc": auc, "step": step}, copy.deepcopy(peer.state_dict())
    result = {"samples_per_second": samples / seconds}
    if best:
        peer.load_state_dict(best)
        result |= {"valid": valid, "test": {"auc": measure_auc(peer, splits["test"])}}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
