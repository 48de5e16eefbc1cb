"""Any text model that `transformers` can load, as an encoder (Reimers and Gurevych 2019)."""

import numpy as np
import torch
from numpy.typing import NDArray

from eyecatch.media.loading import Checkpoint, quietly
from eyecatch.media.network import FrozenNetwork

MAX_TOKENS = 256
BATCH_TOKENS = {"cpu": 2048, "cuda": 32_768}


class SentenceEncoder:
    """Averages the last hidden state over a text's first `MAX_TOKENS` tokens."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        with quietly():
            self.network = FrozenNetwork(checkpoint.load_model("text_model", {"input_ids"})[0])
            self.tokenizer = checkpoint.load_tokenizer()
            with checkpoint.explaining("fails on a text"):
                self.encode(["a text", "another, longer text"])

    def encode(self, texts: list[str]) -> NDArray[np.float32]:
        """Return `[texts, width]`. Texts of like length waste the least on padding."""
        limit, device = min(MAX_TOKENS, self.tokenizer.model_max_length), self.network.device
        tokens = self.tokenizer(texts, truncation=True, max_length=limit)["input_ids"]
        lengths = np.array([len(each) for each in tokens])
        masks = np.arange(lengths.max()) < lengths[:, None]
        padded = np.full(masks.shape, self.tokenizer.pad_token_id or 0)
        padded[masks] = np.concatenate(tokens)
        order, size = np.argsort(lengths), BATCH_TOKENS[device.type] // lengths.max()
        features = []
        for rows in np.array_split(order, -(-len(texts) // size)):
            longest = lengths[rows].max()
            ids, mask = (torch.tensor(a[rows, :longest], device=device) for a in (padded, masks))
            states = self.network(input_ids=ids, attention_mask=mask.long()).last_hidden_state
            features.append((states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))
        return torch.cat(features).cpu().numpy()[np.argsort(order)]
