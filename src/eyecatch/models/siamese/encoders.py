"""The two encoders of texts. Each gives a vector for every token."""

import re
import unicodedata
import zlib
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from eyecatch.media.loading import Checkpoint, quietly
from eyecatch.models.siamese.texts import Texts

# Chinese and Japanese have no spaces, so each of their characters is a word.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\S")
WORD_ROWS = 1 << 15
START = 0


class TextEncoder(nn.Module):
    width: int

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        raise NotImplementedError

    def encode(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """Map `[texts, length]` to `[texts, length, width]`. Padding must change no token."""
        raise NotImplementedError

    def forward(self, texts: Texts) -> Tensor:
        """Return `[texts, length, width]`, with zeros for padding."""
        length = texts.tokens.shape[1]
        blocks = [self.encode(texts.tokens[block], texts.mask[block]) for block in texts.blocks]
        padded = [functional.pad(each, (0, 0, 0, length - each.shape[1])) for each in blocks]
        return torch.cat(padded).float() * texts.mask[..., None]


class WordCnn(TextEncoder):
    """Adds to each word's vector a convolution over its neighbours' (Yin et al. 2016).

    Words are hashed to their rows, so one that training never saw still matches itself.
    """

    def __init__(self, width: int, max_tokens: int) -> None:
        super().__init__()
        self.width, self.max_tokens = width, max_tokens
        self.words = nn.Embedding(WORD_ROWS, width)
        self.convolution = nn.Conv1d(width, width, kernel_size=3, padding=1)
        nn.init.normal_(self.words.weight, std=0.3)

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        found = (WORD.findall(unicodedata.normalize("NFKC", text).casefold()) for text in texts)
        return [
            [zlib.crc32(word.encode()) % WORD_ROWS for word in words[: self.max_tokens]] or [START]
            for words in found
        ]

    def encode(self, tokens: Tensor, mask: Tensor) -> Tensor:
        words: Tensor = self.words(tokens) * mask[..., None]
        return words + torch.tanh(self.convolution(words.mT).mT)


class Transformer(TextEncoder):
    """Any text model that `transformers` can load, to be fine-tuned (Reimers, Gurevych 2019)."""

    def __init__(self, checkpoint: Checkpoint, max_tokens: int, *, pretrained: bool) -> None:
        """Unless `pretrained`, the checkpoint has no weights, and the caller fills them in."""
        super().__init__()
        with quietly():
            self.network, _ = checkpoint.load_model("text_model", {"input_ids"}, weights=pretrained)
            self.tokenizer = checkpoint.load_tokenizer()
        self.max_tokens = min(max_tokens, self.tokenizer.model_max_length)
        # Dropout would draw from the process's generator, which a resume or another rank lacks.
        self.network.eval()
        with checkpoint.explaining("fails on a text"), torch.no_grad():
            self.width = self(Texts.of(["a text"], self.tokenize, torch.device("cpu"))).shape[2]
            _hold_still(self.network.get_input_embeddings())  # type: ignore[operator]

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        found = self.tokenizer(texts, truncation=True, max_length=self.max_tokens)["input_ids"]
        return [tokens or [START] for tokens in found]

    def encode(self, tokens: Tensor, mask: Tensor) -> Tensor:
        # On a CPU, fused attention's backward pass takes about as long as all other products.
        plain = tokens.is_cpu and torch.is_grad_enabled()
        with sdpa_kernel(SDPBackend.MATH) if plain else nullcontext():
            states: Tensor = self.network(input_ids=tokens, attention_mask=mask.long())[0]
        return states


def _hold_still(words: nn.Embedding) -> None:
    """Leave word vectors untrained. They are half of a small model, and a step sees few of them."""
    vectors = words.weight.detach()
    del words.weight
    words.register_buffer("weight", vectors)
