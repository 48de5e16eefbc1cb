"""A linear head, on frozen features or on a small CNN in the manner of VGG."""

import math

import torch
from torch import Tensor, nn

from eyecatch.models.classifier.settings import ClassifierSettings

NORM_GROUPS = 8
LAST_SIDE = 4


class SmallCnn(nn.Sequential):
    """Maps `[files, depth, side, side]` to `[files, width]`.

    Its norms are over groups of channels (Wu and He 2018), so no row depends on its batch.
    """

    def __init__(self, depth: int, side: int, channels: tuple[int, ...]) -> None:
        super().__init__()
        for width in channels:
            for inputs in (depth, width):
                self.append(nn.Conv2d(inputs, width, 3, padding=1, bias=False))
                self.extend([nn.GroupNorm(math.gcd(width, NORM_GROUPS), width), nn.SiLU()])
            self.append(nn.MaxPool2d(2))
            depth, side = width, side // 2
        # Some sense of place is kept, since in a spectrogram it is pitch and order.
        self.extend([nn.AdaptiveAvgPool2d(side := min(side, LAST_SIDE)), nn.Flatten()])
        self.width = depth * side**2


class Classifier(nn.Module):
    """Maps raw features to a logit for each class. A CNN's raw features are its flattened grid."""

    mean: Tensor
    spread: Tensor

    def __init__(self, settings: ClassifierSettings, raw_width: int, classes: int) -> None:
        super().__init__()
        self.side = side = settings.size
        depth = raw_width // side**2 if settings.from_scratch else raw_width
        self.register_buffer("mean", torch.zeros(depth))
        self.register_buffer("spread", torch.ones(depth))
        self.cnn = SmallCnn(depth, side, settings.channels) if settings.from_scratch else None
        self.head = nn.Linear(self.cnn.width if self.cnn else raw_width, classes)
        nn.init.zeros_(self.head.weight)

    def features(self, raw: Tensor) -> Tensor:
        """Map `[files, raw_width]` to the head's inputs."""
        if not self.cnn:
            return (raw - self.mean) / self.spread
        grids = (raw.unflatten(1, (self.side, self.side, -1)) - self.mean) / self.spread
        features: Tensor = self.cnn(grids.permute(0, 3, 1, 2))
        return features

    def forward(self, raw: Tensor, kept: Tensor | None = None) -> Tensor:
        """Map `[files, raw_width]` to `[files, classes]`. `kept` scales the head's inputs."""
        features = self.features(raw)
        logits: Tensor = self.head(features if kept is None else features * kept)
        return logits.float()
