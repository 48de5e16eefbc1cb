"""Any image model that `transformers` can load, as an encoder."""

import inspect
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from transformers import AutoImageProcessor

from eyecatch.errors import EyecatchError
from eyecatch.media.loading import Checkpoint, quietly
from eyecatch.media.network import NetworkEncoder
from eyecatch.media.settings import CONVOLUTIONAL_LAYERS, CONVOLUTIONAL_SIZE, EncoderSettings


class PooledModel(nn.Module):
    """Averages and joins the hidden states `layers`, or with none, gives the model's summary."""

    def __init__(self, model: nn.Module, layers: tuple[int, ...] | None, has_pooler: bool) -> None:
        super().__init__()
        self.model, self.layers, self.has_pooler = model, layers, has_pooler
        self.options = {"return_dict": True, "output_hidden_states": layers is not None}

    def forward(self, pictures: Tensor) -> Tensor:
        """Map `[images, 3, side, side]` to `[images, width]`."""
        output = self.model(pixel_values=pictures, **self.options)
        if self.layers is None:
            summary = output.get("pooler_output") if self.has_pooler else None
            return _average(output.last_hidden_state if summary is None else summary)
        count = len(output.hidden_states)
        for layer in self.layers:
            if not -count <= layer < count:
                raise EyecatchError(
                    f"image_layer is {layer}, but the image encoder has {count} hidden states.",
                    f"Choose from 0 to {count - 1}, or count from the end with -1 to -{count}.",
                )
        return torch.cat([_average(output.hidden_states[layer]) for layer in self.layers], dim=1)


def _average(state: Tensor) -> Tensor:
    """Reduce `[images, width, y, x]` or `[images, tokens, width]` to `[images, width]`."""
    if state.ndim == 2:
        return state
    return state.mean(dim=(2, 3) if state.ndim == 4 else 1, dtype=torch.float32)


def load_vision(checkpoint: Checkpoint, settings: EncoderSettings) -> NetworkEncoder:
    with quietly():
        model, has_pooler = checkpoint.load_model("vision_model", {"pixel_values"})
        with checkpoint.explaining(
            "has no usable image processor",
            "Save the model's image processor beside it, as preprocessor_config.json.",
        ):
            processor = checkpoint.load(AutoImageProcessor, backend="pil")
            own_side, mixing, offset = _measure_processor(processor)
        convolutional = _is_convolutional(model)
        side = settings.image_size or (CONVOLUTIONAL_SIZE if convolutional else own_side)
        layers = settings.layers or (CONVOLUTIONAL_LAYERS if convolutional else None)
        network = PooledModel(model, layers, has_pooler)
        accepted = inspect.signature(model.forward).parameters
        if side != own_side and "interpolate_pos_encoding" in accepted:
            network.options["interpolate_pos_encoding"] = True
        encoder = NetworkEncoder(network, side, mixing, offset)
        with checkpoint.explaining(
            f"fails on a picture of {side} pixels a side",
            "Leave image_size out." if settings.image_size else None,
        ):
            encoder.encode(np.zeros((1, side, side, 3), np.uint8))
    return encoder


def _measure_processor(processor: Any) -> tuple[int, Tensor, Tensor]:
    """Return the model's own side, and the map of colours that `NetworkEncoder` takes.

    Processors spell their size, mean, deviation and channel order in many ways, and are slow.
    What one does to four plain colours tells it all.
    """
    colours = [(0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255)]
    pictures = [Image.new("RGB", (64, 64), colour) for colour in colours]
    values = processor(images=pictures, return_tensors="pt")["pixel_values"].float()
    _, _, height, width = values.shape
    centres = values[:, :, height // 2, width // 2]
    return max(height, width), (centres[1:] - centres[0]) / 255, centres[0]


def _is_convolutional(model: nn.Module) -> bool:
    return not any("Attention" in type(module).__name__ for module in model.modules())
