"""The ragged layers against plain padded ones, in outputs and in gradients."""

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from eyecatch.ams import deduplicate
from eyecatch.models.layers import AttentivePooling, PreferenceExtractor, Ragged, Shared, mlp

ITEMS, DIM, ID_DIM, LONGEST = 9, 4, 3, 6
histories = st.lists(st.lists(st.integers(0, ITEMS - 1), max_size=LONGEST), min_size=1, max_size=5)


def ragged(rows, spare=0):
    entries = np.array([item for row in rows for item in row] + [0] * spare, np.int64)
    _, (_, items) = deduplicate(np.arange(ITEMS), entries)
    return Ragged.of(items, torch.tensor([0, *map(len, rows)]).cumsum(0))


def padded(rows, values):
    index = torch.tensor([row + [-1] * (LONGEST - len(row)) for row in rows])
    return values[index], (index >= 0)[:, :, None]


def plain_sum(keys, filled, weights=1):
    return (keys * weights * filled).sum(1) / filled.sum(1).clamp(min=1).double().sqrt()


def plain_attention(layer, queries, keys, filled):
    queries = queries[:, None].expand_as(keys)
    hidden = torch.nn.Linear.forward(layer.first, torch.cat([queries, keys, queries * keys], 2))
    for each in layer.rest:
        hidden = hidden.relu() @ each.weight.T + each.bias
    return plain_sum(keys, filled, hidden)


def plain_pooled(layer, pooling, candidates, ids, keys, filled):
    if pooling == "sum":
        return [plain_sum(keys, filled)]
    if pooling == "max":
        return [keys.masked_fill(~filled, -torch.inf).amax(1).where(filled.any(1), 0)]
    pooled = [plain_attention(layer.by_content, candidates, keys, filled)]
    if pooling == "multi-query":
        pooled.append(plain_attention(layer.by_ids, layer.id_query(ids), keys, filled))
    return pooled


def leaves(*shapes):
    torch.manual_seed(0)
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


def assert_same_with_gradients(fast, plain, inputs):
    torch.testing.assert_close(fast, plain)
    upstream = torch.randn_like(plain)
    gradients = (
        torch.autograd.grad(output, inputs, upstream, materialize_grads=True)
        for output in (fast, plain)
    )
    torch.testing.assert_close(*gradients)


@given(rows=histories, spare=st.integers(0, 3))
@example(rows=[[], []], spare=0)
@example(rows=[[3]], spare=2)
def test_attention_matches_a_padded_reference(rows, spare):
    queries, keys = leaves((len(rows), DIM), (ITEMS, DIM))
    layer = AttentivePooling(DIM, [8, 5]).double()
    assert_same_with_gradients(
        layer(queries, keys, ragged(rows, spare)),
        plain_attention(layer, queries, *padded(rows, keys)),
        [queries, keys, *layer.parameters()],
    )


@pytest.mark.parametrize("pooling", ["sum", "max", "attentive", "multi-query"])
@given(rows=histories, spare=st.integers(0, 3))
def test_the_preference_extractor_matches_a_padded_reference(pooling, rows, spare):
    candidates, ids, outputs = inputs = leaves((len(rows), DIM), (len(rows), ID_DIM), (ITEMS, DIM))
    layer = PreferenceExtractor(DIM, ID_DIM, [8], pooling=pooling, candidate=True, history=True)
    fast = layer.double()(candidates, ids, outputs, ragged(rows, spare))
    pooled = plain_pooled(layer, pooling, candidates, ids, *padded(rows, outputs))
    plain = torch.cat([*pooled, candidates, *(candidates * each for each in pooled)], 1)
    assert fast.shape[1] == layer.width
    assert_same_with_gradients(fast, plain, [*inputs, *layer.parameters()])


@given(history=st.lists(st.integers(0, ITEMS - 1), max_size=LONGEST), spare=st.integers(0, 3))
def test_a_shared_history_acts_as_a_copy_for_each_row(history, spare):
    queries, keys = leaves((3, DIM), (ITEMS, DIM))
    layer = AttentivePooling(DIM, [8]).double()
    assert_same_with_gradients(
        layer(queries, keys, Shared.one(ragged([history]).items)),
        layer(queries, keys, ragged([history] * 3, spare)),
        [queries, keys],
    )


def test_attention_in_bf16_stays_close_to_fp32():
    torch.manual_seed(0)
    layer, history = AttentivePooling(DIM, [8]), ragged([[1, 2, 3], [], [4, 4]], spare=3)
    queries, keys = torch.randn(3, DIM), torch.randn(ITEMS, DIM, requires_grad=True)
    exact = layer(queries, keys, history)
    with torch.autocast("cpu", torch.bfloat16):
        rounded = layer(queries, keys, history)
    torch.testing.assert_close(rounded, exact, atol=0.03, rtol=0.03)
    gradients = (torch.autograd.grad(output.sum(), keys) for output in (rounded, exact))
    torch.testing.assert_close(*gradients, atol=0.05, rtol=0.05)


def test_an_mlp_is_plain_layers_around_a_sharpened_silu():
    torch.manual_seed(0)
    layers, values = mlp([5, 7, 6, 2], sharpness=8), torch.randn(4, 5)
    expected = values
    for layer in layers[::2]:
        output = expected @ layer.weight.T + layer.bias
        expected = output * torch.sigmoid(8 * output)
    torch.testing.assert_close(layers(values), output)


@pytest.mark.parametrize(("rows", "length"), [(3, 0), (3, 4), (130, 37)])
@torch.no_grad()
def test_a_shared_history_is_pooled_as_its_copies_are(rows, length):
    torch.manual_seed(0)
    attention, queries, keys = AttentivePooling(8, [12, 6]), torch.randn(rows, 8), torch.randn(9, 8)
    _, (_, entries) = deduplicate(np.arange(9), np.random.default_rng(0).integers(9, size=length))
    shared = Shared.one(entries)
    expected = attention(queries, keys, shared.copied(rows))
    torch.testing.assert_close(attention(queries, keys, shared), expected)
    torch.testing.assert_close(shared.max(keys), shared.copied(1).max(keys))
