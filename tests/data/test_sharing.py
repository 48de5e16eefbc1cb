import numpy as np
import pytest

import eyecatch
from eyecatch.data import with_held_out
from eyecatch.data.raw_features import part_folders
from eyecatch.errors import EyecatchError


def save_vectors(shop, ids):
    vectors = np.random.default_rng(len(ids)).normal(size=(len(ids), 4))
    np.savez(shop.folder / "vectors.npz", ids=ids, vectors=vectors)


@pytest.fixture
def first(shop):
    save_vectors(shop, [f"i{i}" for i in range(29)])
    return shop.add(shop.log(), encoders={"image": "vectors.npz"})


@pytest.fixture
def share(tmp_path):
    def share(node_rank, folder=None, **keys):
        folder = tmp_path / (folder or f"machine-{node_rank}")
        keys = {"nnodes": 2, "node_rank": node_rank, "nproc_per_node": 3} | keys
        return eyecatch.share_dataset("shop", folder, **keys)

    return share


def test_a_share_holds_its_own_ranks_features_and_links_those_of_the_day_before(shop, first, share):
    yesterday = [share(0), share(1)]
    save_vectors(shop, ["i3"])
    whole = shop.append(shop.log(start=200), images="vectors.npz")
    items = np.arange(whole.featurizer.items.size)
    for node, before in enumerate(yesterday):
        today = share(node)
        assert (today.ref, today.fingerprint) == (whole.ref, whole.fingerprint)
        held, everything = today.raw_features["image"], whole.raw_features["image"]
        assert np.array_equal(held.present, everything.present)
        owned = np.isin(items % 6, [3 * node, 3 * node + 1, 3 * node + 2])
        assert np.array_equal(held.read(items), everything.read(items) * owned[:, None])
        old, new = (part_folders(each.folder / "images")[0] / "raw.npy" for each in (before, today))
        assert old.samefile(new)
        assert with_held_out(today).fingerprint == with_held_out(whole).fingerprint
        assert share(node).fingerprint == whole.fingerprint


def test_a_share_is_never_mixed_up_with_another(shop, first, share):
    machine = share(0).workspace.root
    with pytest.raises(EyecatchError, match="holds the share for --nnodes 2 --node-rank 0"):
        share(1, machine)
    with pytest.raises(EyecatchError, match="is the workspace that shop@1 is in"):
        share(0, first.workspace.root)
    with pytest.raises(EyecatchError, match="no machine with --nnodes 2 --node-rank 2"):
        share(2)
    with pytest.raises(EyecatchError, match="is itself a share, and lacks"):
        share(1, workspace=machine)
    assert share(2, nnodes=4, workspace=machine).fingerprint == first.fingerprint
    with pytest.raises(EyecatchError, match="one machine's share"):
        eyecatch.append_dataset("shop", shop.write("day.csv", shop.log()), workspace=machine)
    eyecatch.remove_dataset("shop")
    shop.add(shop.log(300))
    with pytest.raises(EyecatchError, match="holds another dataset as shop@1"):
        share(0)
