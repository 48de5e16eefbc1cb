"""Any image model that `transformers` can load, as an encoder."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from logging import CRITICAL
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from transformers import AutoConfig, AutoImageProcessor, AutoModel
from transformers.utils import logging

from eyecatch.errors import EyecatchError
from eyecatch.media.hub import first_line
from eyecatch.media.network import NetworkEncoder
from eyecatch.media.settings import CONVOLUTIONAL_LAYERS, CONVOLUTIONAL_SIZE, EncoderSettings

# Checkpoints may lack these, and encoding doesn't need them.
OPTIONAL_WEIGHTS = ("pooler.", "mask_token", "num_batches_tracked")
USE_AN_IMAGE_MODEL = "Use an image model, such as microsoft/resnet-18 or facebook/dinov2-small."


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


def load_pretrained(settings: EncoderSettings, revision: str | None) -> NetworkEncoder:
    """Load a folder, or a commit on the Hub. Code that comes with a model is never run."""
    name = settings.image
    source: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
    with _quietly():
        with _explaining(f'"{name}" can\'t be loaded', USE_AN_IMAGE_MODEL):
            model, has_pooler = _load_vision_model(name, source)
        with _explaining(
            f'"{name}" has no usable image processor',
            "Save the model's image processor beside it, as preprocessor_config.json.",
        ):
            processor = AutoImageProcessor.from_pretrained(name, backend="pil", **source)
            own_side, mixing, offset = _measure_processor(processor)
        convolutional = _is_convolutional(model)
        side = settings.image_size or (CONVOLUTIONAL_SIZE if convolutional else own_side)
        layers = settings.layers or (CONVOLUTIONAL_LAYERS if convolutional else None)
        network = PooledModel(model, layers, has_pooler)
        accepted = inspect.signature(model.forward).parameters
        if side != own_side and "interpolate_pos_encoding" in accepted:
            network.options["interpolate_pos_encoding"] = True
        encoder = NetworkEncoder(network, side, mixing, offset)
        with _explaining(
            f'"{name}" fails on a picture of {side} pixels a side',
            "Leave image_size out." if settings.image_size else USE_AN_IMAGE_MODEL,
        ):
            encoder.encode(np.zeros((1, side, side, 3), np.uint8))
    return encoder


def _load_vision_model(name: str, source: dict[str, Any]) -> tuple[nn.Module, bool]:
    """Return the part of a model that sees, and whether its pooler is trained."""
    config = AutoConfig.from_pretrained(name, **source)
    if hasattr(config, "mask_ratio"):
        config.mask_ratio = 0.0  # Masked autoencoders drop random patches even when evaluating.
    whole, report = AutoModel.from_pretrained(
        name, config=config, dtype=torch.float32, output_loading_info=True, **source
    )
    model = getattr(whole, "vision_model", whole)
    if "pixel_values" not in inspect.signature(model.forward).parameters:
        raise EyecatchError(
            f'"{name}" is a {config.model_type} model, not an image model.', USE_AN_IMAGE_MODEL
        )
    prefix = "" if model is whole else "vision_model."
    missing = sorted(key for key in report["missing_keys"] if key.startswith(prefix))
    for key in missing:
        if not any(optional in key for optional in OPTIONAL_WEIGHTS):
            raise EyecatchError(
                f'the image encoder "{name}" has no weights for {key}, which would be random.',
                "Use a checkpoint that holds the whole model.",
            )
    return model, not any("pooler." in key for key in missing)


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


@contextmanager
def _explaining(problem: str, fix: str) -> Iterator[None]:
    try:
        yield
    except EyecatchError:
        raise
    except Exception as error:  # Each of hundreds of architectures fails in its own way.
        raise EyecatchError(f"the image encoder {problem}: {first_line(error)}", fix) from error


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence `transformers`, and leave it as it was for a program that uses it too."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    with warnings.catch_warnings(action="ignore"):
        logging.set_verbosity(CRITICAL)
        logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            if had_bars:
                logging.enable_progress_bar()
