"""The settings that several models share."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from eyecatch.settings import Settings

CNN = "cnn"

Pooling = Literal["sum", "max", "attentive", "multi-query"]


def _split_list(value: object) -> object:
    if isinstance(value, str):
        return value.strip("[]() ").replace(",", " ").split()
    return [value] if isinstance(value, int) else value


Width = Annotated[int, Field(ge=1, le=8192)]
Widths = Annotated[tuple[Width, ...], BeforeValidator(_split_list), Field(min_length=1)]
Modalities = Annotated[
    tuple[Literal["image", "text", "audio"], ...], BeforeValidator(_split_list), Field(min_length=1)
]


class LoopSettings(Settings):
    """How the one loop trains a model."""

    epochs: int = Field(30, ge=1)
    """The most passes over the training split."""
    max_steps: int | None = Field(None, ge=1)
    """The most steps, if training should end before its epochs do."""
    batch_size: int = Field(1024, ge=1)
    """Rows a step, over all ranks."""
    lr: float = Field(2e-3, gt=0)
    """Adam's learning rate, for all but the id tables."""
    averaging: float = Field(0.99, ge=0, lt=1)
    """The decay of the weights' moving average, which is what gets validated and saved."""
    patience: int = Field(3, ge=1)
    """Stop after this many validations in a row without a better result."""
    validate_every: int | None = Field(None, ge=1)
    """Steps between validations. By default a long epoch has up to eight, and tiny ones share."""
    checkpoint_seconds: float = Field(300, ge=0)
    """The longest time between checkpoints. There is also one at each validation."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """Of training's products: `auto` is bf16 where the hardware has it. Scoring is always fp32."""
    device: str = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`."""


class TrainingSettings(LoopSettings):
    """How it trains a model of events, which has id tables."""

    table_lr: float = Field(0.5, gt=0)
    """Row-wise Adagrad's learning rate, for the id tables."""
    rare_rows: float = Field(10, ge=0)
    """An id with this many training rows is hidden as unknown half the time; rarer ones more."""
    reset_tables: bool = False
    """On a warm start, begin the id tables afresh and keep only the other weights."""
    graph: Literal["auto", "eager", "extracted"] = "auto"
    """How the dense part of a step runs. `auto` is the one that measured faster: `eager`."""


class EncodingSettings(LoopSettings):
    """A model of labelled examples, whose encoder is pretrained or else a small CNN."""

    CNN_DEFAULTS: ClassVar[dict[str, Any]] = {}
    CNN_ONLY: ClassVar[tuple[str, ...]] = ()

    encoder: str | None = Field(None, min_length=1)
    """`cnn`, a Hugging Face id or a model's folder. By default, that of the spec's `[encoders]`."""

    @property
    def from_scratch(self) -> bool:
        return self.encoder == CNN

    @model_validator(mode="before")
    @classmethod
    def _suit_defaults_to_a_cnn(cls, values: Any) -> Any:
        from_scratch = isinstance(values, dict) and values.get("encoder") == CNN
        return cls.CNN_DEFAULTS | values if from_scratch else values

    @model_validator(mode="after")
    def _refuse_idle_settings(self) -> Self:
        for key in () if self.from_scratch or not self.encoder else self.CNN_ONLY:
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{key} would change nothing.\nSet encoder={CNN} as well.")
        return self


class DeepSettings(TrainingSettings):
    """The sizes of a model with id vectors and an MLP."""

    dim: Width = 16
    """The width of every id's vector."""
    attention: Widths = (64, 16)
    """The hidden layers that weigh a history's entries."""
    hidden: Widths = (200, 80)
    """The hidden layers that turn everything into a score."""


class PreferenceSettings(DeepSettings):
    """How a model sees items' content. What is said of images holds for text and audio too."""

    modalities: Modalities | None = None
    """Which of `image`, `text` and `audio` it sees. By default, all that the dataset has."""
    tower: Widths = (256, 64, 32)
    """The layers that map raw features into the task's space."""
    candidate_image: bool = True
    """Whether the model sees the candidate's image."""
    history_images: bool = True
    """Whether it sees the images of the user's history."""
    pooling: Pooling = "multi-query"
    """How those are pooled: `sum`, `max`, `attentive` or `multi-query`."""
    taste_weight: float = Field(1.0, ge=0)
    """Of the loss that draws a click's image towards its history's. The paper has none."""

    @model_validator(mode="after")
    def _needs_an_image(self) -> Self:
        if not self.candidate_image and not self.history_images:
            raise ValueError("the model would see neither kind of image.\nTrain the model din.")
        return self


class FieldSettings(PreferenceSettings):
    """A model of interacting fields, which may see images too."""

    preferences: bool = False
    """Whether it has DICM's preference extractor. `attention` and the image settings need that."""

    @model_validator(mode="after")
    def _refuse_idle_settings(self) -> Self:
        idle = PreferenceSettings.model_fields.keys() - DeepSettings.model_fields.keys()
        for key in [] if self.preferences else ["attention", *sorted(idle)]:
            if getattr(self, key) != PreferenceSettings.model_fields[key].default:
                raise ValueError(f"{key} would change nothing.\nSet preferences=true as well.")
        return self
