"""Loading a model through `transformers`, and explaining why one can't be used."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from logging import CRITICAL
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import (
    AutoConfig,
    AutoFeatureExtractor,
    AutoImageProcessor,
    AutoModel,
    AutoTokenizer,
)
from transformers.utils import logging

from eyecatch.errors import EyecatchError
from eyecatch.media.hub import first_line
from eyecatch.media.modalities import IMAGE, TEXT, Modality

# Checkpoints may lack these, and encoding doesn't need them.
OPTIONAL_WEIGHTS = ("pooler.", "mask_token", "masked_spec_embed", "num_batches_tracked")


@dataclass(frozen=True)
class Checkpoint:
    """A folder, or a commit on the Hub. Code that comes with it is never run."""

    modality: Modality
    name: str
    revision: str | None

    def load(self, auto_class: Any, **options: Any) -> Any:
        return auto_class.from_pretrained(
            self.name, revision=self.revision, trust_remote_code=False, **options
        )

    def load_model(
        self, half: str, inputs: set[str], *, weights: bool = True
    ) -> tuple[nn.Module, bool]:
        """Return the part that encodes one of `inputs`, and whether its pooler is trained.

        `half` is what a model of two modalities calls that part.
        Unless `weights`, the checkpoint need have none, and the part's are random.
        """
        with self.explaining("can't be loaded"):
            config = self.load(AutoConfig)
            if hasattr(config, "mask_ratio"):
                config.mask_ratio = 0.0  # Masked autoencoders drop patches even when evaluating.
            if weights:
                whole, report = self.load(
                    AutoModel, config=config, dtype=torch.float32, output_loading_info=True
                )
            else:
                whole = AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
                report = {"missing_keys": []}
            encoder = whole.get_encoder() if config.is_encoder_decoder else whole
        parts = [getattr(whole, half, encoder), whole]
        model = next(
            (p for p in parts if inputs & {*inspect.signature(p.forward).parameters}), None
        )
        if model is None:
            raise EyecatchError(
                f'"{self.name}" is a {config.model_type} model, not {self._kind}.',
                self._use_another,
            )
        prefix = next(name for name, module in whole.named_modules() if module is model)
        missing = sorted(key for key in report["missing_keys"] if key.startswith(prefix))
        for key in missing:
            if not any(optional in key for optional in OPTIONAL_WEIGHTS):
                raise EyecatchError(
                    f"{self._title} has no weights for {key}, which would be random.",
                    "Use a checkpoint that holds the whole model.",
                )
        return model, not any("pooler." in key for key in missing)

    def load_tokenizer(self) -> Any:
        with self.explaining("has no usable tokenizer", "Save its tokenizer beside it."):
            tokenizer = self.load(AutoTokenizer)
            # Given no files, `transformers` makes a tokenizer to which every word is unknown.
            if len(tokenizer) <= len(tokenizer.all_special_tokens):
                raise ValueError("its vocabulary is empty.")
        return tokenizer

    def save_outline(self, folder: Path) -> None:
        """Copy a text model's configuration and tokenizer, for weights that are fine-tuned."""
        with quietly():
            self.load(AutoConfig).save_pretrained(folder)
            self.load_tokenizer().save_pretrained(folder)

    def save(self, folder: Path) -> None:
        """Copy the model into a folder, as safetensors whatever it came as."""
        with quietly():
            with self.explaining("can't be loaded"):
                model, report = self.load(AutoModel, dtype=torch.float32, output_loading_info=True)
                if self.modality == TEXT:
                    processor = self.load_tokenizer()
                elif self.modality == IMAGE:
                    processor = self.load(AutoImageProcessor, backend="pil")
                else:
                    processor = self.load(AutoFeatureExtractor)
            # Saved, a pooler that was made up at random would pass for a trained one.
            weights = {
                k: v for k, v in model.state_dict().items() if k not in report["missing_keys"]
            }
            model.save_pretrained(folder, state_dict=weights)
            processor.save_pretrained(folder)

    def explaining(self, problem: str, fix: str | None = None) -> AbstractContextManager[None]:
        """Report any failure in the block as this `problem` of the encoder."""
        return _explaining(f"{self._title} {problem}", fix or self._use_another)

    @property
    def _title(self) -> str:
        return f'the {self.modality.name} encoder "{self.name}"'

    @property
    def _kind(self) -> str:
        name = self.modality.name
        return f"{'an' if name[0] in 'aeiou' else 'a'} {name} model"

    @property
    def _use_another(self) -> str:
        return f"Use {self._kind}, such as {self.modality.model}."


@contextmanager
def _explaining(problem: str, fix: str) -> Iterator[None]:
    try:
        yield
    except EyecatchError:
        raise
    except Exception as error:  # Each of hundreds of architectures fails in its own way.
        raise EyecatchError(f"{problem}: {first_line(error)}", fix) from error


@contextmanager
def quietly() -> Iterator[None]:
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
