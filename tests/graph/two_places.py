"""Rank 0 does the same work alone, and then with rank 1 running the graph."""

import logging
import sys

import pytest
import torch
import torch.distributed as dist

from eyecatch import EyecatchError, graph

TABLE = torch.arange(8.0).view(4, 2)


@graph.host(out=graph.tensor(2, 2), backward=lambda gradient, ids: print("pushed", ids, gradient))
def rows(ids):
    if ids.min() < 0:
        raise KeyError("no such row")
    return TABLE[ids]


def step(ids, w, name):
    h = rows(ids) @ w
    print(f"{name}: {h.sum():.1f}")
    logging.warning("largest %d", h.max())
    return {"loss": h.square().sum(), "ids": ids + 1}


def work(step):
    w = torch.eye(2).requires_grad_()
    for name in ("first", "second"):
        result = step(torch.tensor([1, 3]), w, name)
        result["loss"].backward()
        print(result["loss"].item(), result["ids"], w.grad)
    try:
        step(torch.tensor([-1, 3]), w, "third")
    except KeyError as error:
        print(repr(error))


rank = int(sys.argv[1])
logging.basicConfig(stream=sys.stdout, format="%(lineno)d %(message)s")
dist.init_process_group("gloo", f"file://{sys.argv[2]}", rank=rank, world_size=2)
if rank == 1:
    graph.serve(host=0, step=(extracted := graph.extract(step, fuse=False)))
    print(extracted.program.graphs, "graph")
else:
    work(step)
    print("---")
    with graph.Remote(1) as there:
        work(there.step)
        with pytest.raises(EyecatchError, match="not served"):
            there.other()
dist.destroy_process_group()
