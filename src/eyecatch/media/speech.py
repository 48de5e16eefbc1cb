"""Any speech model that `transformers` can load, as an encoder."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import AutoFeatureExtractor

from eyecatch.media.loading import Checkpoint, quietly
from eyecatch.media.network import FrozenNetwork


class SpeechEncoder:
    """Averages the middle and the last hidden state over a clip, and joins them.

    The last holds what is said. How it sounds has mostly been discarded by then.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        with quietly():
            model, _ = checkpoint.load_model("audio_model", {"input_values", "input_features"})
            self.network = FrozenNetwork(model)
            with checkpoint.explaining(
                "has no usable feature extractor",
                "Save the model's feature extractor beside it, as preprocessor_config.json.",
            ):
                self.extractor = checkpoint.load(AutoFeatureExtractor)
                self.rate: int = self.extractor.sampling_rate
            with checkpoint.explaining("fails on a clip"):
                self.encode([np.zeros(self.rate, np.float32)])

    def encode(self, clips: list[NDArray[np.float32]]) -> NDArray[np.float32]:
        """Map clips of `[samples]` at `rate` to `[clips, width]`."""
        # One at a time, since wav2vec 2.0 normalises over padding that no mask can hide.
        return torch.stack([self._encode_one(clip) for clip in clips]).cpu().numpy()

    def _encode_one(self, clip: NDArray[np.float32]) -> Tensor:
        inputs = self.extractor(
            clip, sampling_rate=self.rate, return_attention_mask=True, return_tensors="pt"
        )
        values = inputs[self.extractor.model_input_names[0]].to(self.network.device)
        states = self.network(values, output_hidden_states=True).hidden_states
        # Whisper pads every clip to 30 seconds, which would drown a short one.
        heard = inputs.get("attention_mask", torch.ones(1)).float().mean().item()
        chosen = (states[len(states) // 2][0], states[-1][0])
        return torch.cat([each[: math.ceil(heard * len(each))].float().mean(0) for each in chosen])
