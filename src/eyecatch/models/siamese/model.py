"""A siamese network (Bromley et al. 1993) that scores how well a text answers another."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from eyecatch.media.loading import Checkpoint
from eyecatch.models.siamese.encoders import TextEncoder, Transformer, WordCnn
from eyecatch.models.siamese.settings import SiameseSettings
from eyecatch.models.siamese.texts import Texts

FIRST_SCALE = 10.0
MIDDLING_COSINE = 0.6


class Match(nn.Module):
    """Weighs two cosines: of the texts' mean vectors, and of their closest tokens.

    The second takes for each left token the closest right one (Khattab and Zaharia 2020), and
    averages those by a learned importance.
    """

    def __init__(self, width: int, *, tokens: bool) -> None:
        super().__init__()
        self.scales = nn.Parameter(torch.full([1 + tokens], FIRST_SCALE))
        self.bias = nn.Parameter(torch.zeros(()))
        self.importance = nn.Parameter(torch.zeros(width)) if tokens else None

    def forward(self, left: Tensor, right: Tensor, left_mask: Tensor, right_mask: Tensor) -> Tensor:
        """Map two of `[pairs, length, width]`, whose padding is zeros, to logits `[pairs]`."""
        cosines = [torch.cosine_similarity(left.sum(1), right.sum(1))]
        if self.importance is not None:
            # Dividing the products by the lengths is cheaper than dividing the vectors.
            left, lengths = normalize(left, dim=2), right.norm(dim=2).clamp(min=1e-12)
            products = left @ right.mT / lengths[:, None]
            closest = products.masked_fill(~right_mask[:, None], -1).amax(2)
            weights = (left @ self.importance).masked_fill(~left_mask, -torch.inf).softmax(1)
            cosines.append((closest * weights).sum(1))
        return (torch.stack(cosines, 1) - MIDDLING_COSINE) @ self.scales + self.bias


class Siamese(nn.Module):
    """Both texts pass through `encoder`, and `match` compares what comes out."""

    def __init__(
        self, settings: SiameseSettings, checkpoint: Checkpoint | None, *, pretrained: bool
    ) -> None:
        super().__init__()
        self.encoder: TextEncoder = (
            Transformer(checkpoint, settings.max_tokens, pretrained=pretrained)
            if checkpoint
            else WordCnn(settings.dim, settings.max_tokens)
        )
        self.match = Match(self.encoder.width, tokens=settings.match_tokens)

    def inputs(self, left: Sequence[str], right: Sequence[str]) -> tuple[Texts, Texts]:
        """Prepare at least one pair for `forward`."""
        tokenize, device = self.encoder.tokenize, self.match.bias.device
        return Texts.of(left, tokenize, device), Texts.of(right, tokenize, device)

    def forward(self, left: Texts, right: Texts) -> Tensor:
        """Return logits `[pairs]`."""
        states = [self.encoder(side).index_select(0, side.index) for side in (left, right)]
        # bf16 would round a cosine by more than good answers differ.
        with torch.autocast(left.tokens.device.type, enabled=False):
            logits: Tensor = self.match(*states, left.mask[left.index], right.mask[right.index])
        return logits
