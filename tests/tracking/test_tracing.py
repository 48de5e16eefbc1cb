import torch
from torch import nn

from eyecatch.tracking.graphs import INPUT, OUTPUT
from eyecatch.tracking.tracing import trace


class Siamese(nn.Module):
    def __init__(self):
        super().__init__()
        self.left = self.right = nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1d(3))
        self.head, self.unused = nn.Linear(6, 1), nn.Dropout()

    def forward(self, left, *, right):
        both = torch.empty(len(left), 6)
        both[:, :3], both[:, 3:] = self.left(left), self.right(right + torch.randn(4))
        return {"score": self.head(both.relu_()) if both.sum() < 1e9 else None}


def test_a_module_used_twice_is_one_node_with_two_uses():
    model, inputs = Siamese(), torch.ones(5, 4)
    graph = trace(model, lambda: model(inputs, right=inputs))
    nodes = {node.name: node for node in graph.nodes}
    assert {name: len(node.uses) for name, node in nodes.items()} == {
        "": 1, "left": 2, "left.0": 2, "left.1": 2, "head": 1, "unused": 0
    }  # fmt: skip
    assert nodes["left.0"].uses[1].model_dump() == {"inputs": [[5, 4]], "outputs": [[5, 3]]}
    assert (nodes["left.0"].parent, nodes[""].parameters) == ("left", 15 + 6 + 7)
    assert graph.edges == sorted(
        [(INPUT, "left.0"), ("left.0", "left.1"), ("left.1", "head"), ("head", OUTPUT)]
    )


def test_lazy_and_parametrized_layers_stay_in_the_chain():
    model = nn.Sequential(nn.LazyLinear(2), nn.utils.parametrizations.weight_norm(nn.Linear(2, 1)))
    inputs = torch.ones(1, 3)
    graph = trace(model, lambda: model(inputs))
    assert graph.edges == [(INPUT, "0"), ("0", "1"), ("1", OUTPUT)]
    assert graph.nodes[1].parameters == 8


def test_tracing_leaves_the_model_and_the_random_state_alone():
    model = Siamese()
    model.head.eval()
    before, state = {k: v.clone() for k, v in model.state_dict().items()}, torch.get_rng_state()
    trace(model, lambda: model(torch.ones(5, 4), right=torch.ones(5, 4)))
    torch.testing.assert_close(model.state_dict(), before)
    assert torch.equal(torch.get_rng_state(), state)
    assert (model.left.training, model.head.training) == (True, False)
    assert not any(module._forward_hooks for module in model.modules())
