"""Shards, written and read by ranks that take turns in one process."""

import tempfile
from pathlib import Path

import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load, save

from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.shards import Holdings, load_shards, save_shards


class Leader(Exchange):
    """Rank 0, whose traffic with the others goes through a mailbox."""

    def __init__(self, ranks, mailbox):
        super().__init__(0, ranks)
        self.mailbox = mailbox

    def send(self, content, rank, kind):
        self.mailbox[rank] = load(content)

    def receive(self, rank):
        return save(self.mailbox[rank])

    def announce(self, value):
        return value


@given(
    rows=st.integers(1, 20),
    writers=st.lists(st.integers(1, 6), min_size=1, max_size=2),
    readers=st.integers(1, 6),
)
def test_any_number_of_ranks_reads_what_any_number_wrote_last(rows, writers, readers):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.safetensors"
        for turn, ranks in enumerate(writers):
            table, dense = torch.arange(2.0 * rows).view(rows, 2) + turn, torch.tensor([turn])
            shares = {rank: {"table": table[rank::ranks].contiguous()} for rank in range(ranks)}
            save_shards(path, Holdings({"dense": dense}, shares[0]), Leader(ranks, shares), turn)
        assert len(list(path.parent.iterdir())) == ranks

        read = {}
        read[0], note = load_shards(path, Leader(readers, read))
        assert note == turn
        for rank in range(readers):
            assert torch.equal(read[rank]["table"], table[rank::readers])
            assert torch.equal(read[rank]["dense"], dense)
