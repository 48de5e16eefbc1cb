"""Running a frozen network as fast as the device allows."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from eyecatch.hardware import choose_device, has_fast_bf16

# A CPU is fastest when a batch's activations stay in its cache, and a GPU when it is kept full.
BATCH_PIXELS = {"cpu": 16 * 160**2, "cuda": 64 * 224**2}


class FrozenNetwork:
    """A module on the best device, in bf16 where that is fast."""

    def __init__(self, network: nn.Module) -> None:
        self.device = choose_device()
        self.bf16 = has_fast_bf16(self.device)
        self.network = network.eval().requires_grad_(False)
        for module in list(network.modules()):
            _fold_batch_norm(module)
        for module in network.modules():
            # Autocast would convert these at every batch. Norms stay in fp32, for accuracy.
            if self.bf16 and isinstance(module, nn.Conv2d | nn.Linear):
                module.bfloat16()
            if isinstance(module, nn.Conv2d):
                module.weight.data = module.weight.contiguous(memory_format=torch.channels_last)
        network.to(self.device)

    @torch.inference_mode()
    def __call__(self, *inputs: Tensor, **options: object) -> Any:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            return self.network(*inputs, **options)


class NetworkEncoder:
    """Encodes with a module that maps `[images, 3, side, side]` to `[images, width]`.

    The module's input is `rgb @ mixing + offset`, for colours `rgb` between 0 and 255.
    """

    def __init__(self, network: nn.Module, side: int, mixing: Tensor, offset: Tensor) -> None:
        self.network, self.side = FrozenNetwork(network), side
        self.mixing, self.offset = mixing.to(self.network.device), offset.to(self.network.device)

    def encode(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Map `[images, side, side, 3]` to `[images, width]`."""
        device = self.network.device
        batch_size = max(1, BATCH_PIXELS[device.type] // self.side**2)
        features = []
        for batch in torch.from_numpy(pictures).to(device).split(batch_size):
            inputs = (batch.float() @ self.mixing).add_(self.offset).permute(0, 3, 1, 2)
            features.append(self.network(inputs).float())
        return torch.cat(features).cpu().numpy()


def _fold_batch_norm(module: nn.Module) -> None:
    # Under these two names, `transformers` feeds the first straight into the second.
    convolution = getattr(module, "convolution", None)
    normalization = getattr(module, "normalization", None)
    if type(convolution) is nn.Conv2d and type(normalization) is nn.BatchNorm2d:
        module.convolution = fuse_conv_bn_eval(convolution, normalization)
        module.normalization = nn.Identity()
