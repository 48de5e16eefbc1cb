"""The settings that every trained model has."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from eyecatch.settings import Settings

Pooling = Literal["sum", "max", "attentive", "multi-query"]


def _split_widths(value: object) -> object:
    if isinstance(value, str):
        return value.strip("[]() ").replace(",", " ").split()
    return [value] if isinstance(value, int) else value


Width = Annotated[int, Field(ge=1, le=8192)]
Widths = Annotated[tuple[Width, ...], BeforeValidator(_split_widths), Field(min_length=1)]


class TrainingSettings(Settings):
    """How the one loop trains a model."""

    epochs: int = Field(30, ge=1)
    """The most passes over the training split."""
    max_steps: int | None = Field(None, ge=1)
    """The most steps, if training should end before its epochs do."""
    batch_size: int = Field(1024, ge=1)
    """Rows a step, over all ranks."""
    lr: float = Field(2e-3, gt=0)
    """Adam's learning rate, for all but the id tables."""
    table_lr: float = Field(0.5, gt=0)
    """Row-wise Adagrad's learning rate, for the id tables."""
    rare_rows: float = Field(10, ge=0)
    """An id with this many training rows is hidden as unknown half the time; rarer ones more."""
    averaging: float = Field(0.99, ge=0, lt=1)
    """The decay of the weights' moving average, which is what gets validated and saved."""
    patience: int = Field(3, ge=1)
    """Stop after this many validations in a row without a better AUC."""
    validate_every: int | None = Field(None, ge=1)
    """Steps between validations. By default each epoch has one, and a long epoch up to eight."""
    checkpoint_seconds: float = Field(300, ge=0)
    """The longest time between checkpoints. There is also one at each validation."""
    reset_tables: bool = False
    """On a warm start, begin the id tables afresh and keep only the other weights."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """Of training's products: `auto` is bf16 where the hardware has it. Scoring is always fp32."""
    device: str = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`."""
