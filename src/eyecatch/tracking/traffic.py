"""What a run's ranks held and sent, and what other placements of raw features would have cost."""

from collections.abc import Mapping

from pydantic import BaseModel, ConfigDict

TRAINING = ("ids", "id rows", "dense gradients")


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Held(_Record):
    """One rank's share, in bytes."""

    raw_features: int
    tables: int
    """With their optimiser's state."""


class Placement(_Record):
    """The cost of keeping raw features in one way, in bytes (Ge et al. 2018)."""

    counted: bool
    """Whether this is what the run did. The others are computed from its counts."""
    stored: int
    """The training rows, their histories and the raw features, each once."""
    sent: int
    """By all training steps."""
    sent_for_images: int


class Traffic(_Record):
    """Counted at the exchange, over all ranks, without the transport's own headers."""

    held: list[Held]
    """By rank."""
    sent: dict[str, int]
    """Bytes, by kind. Vectors are counted with the gradients that come back for them."""
    image_uses: int
    """Candidates and history entries in all steps' rows, once for each modality that they have."""
    images_embedded: int
    images_fetched: int
    """Tower outputs that a worker got from another rank."""
    placements: dict[str, Placement]
    """Empty for a model with no tower."""

    @classmethod
    def of(
        cls,
        counts: Mapping[str, int],
        held: list[Held],
        *,
        rows: int,
        row_bytes: int,
        raw_bytes: int,
    ) -> "Traffic":
        """`rows` of training take `row_bytes` in all, and a vector of raw features `raw_bytes`."""
        sent = {
            k.removeprefix("sent "): v for k, v in counts.items() if k.startswith("sent ") and v
        }
        uses, fetched = counts.get("uses", 0), counts.get("fetched", 0)
        outputs = sent.get("tower outputs", 0)
        rest = sum(sent.get(kind, 0) for kind in TRAINING)
        once = sum(each.raw_features for each in held)
        images = {
            "with every sample": (round(rows * uses / counts["rows"]) * raw_bytes, 0),
            "fetched from servers": (once, fetched * raw_bytes),
            "model server": (once, outputs),
        }
        placements = {
            name: Placement(
                counted=name == "model server",
                stored=row_bytes + stored,
                sent=rest + moved,
                sent_for_images=moved,
            )
            for name, (stored, moved) in images.items()
        }
        return cls(
            held=held,
            sent=dict(sorted(sent.items())),
            image_uses=uses,
            images_embedded=counts.get("embedded", 0),
            images_fetched=fetched,
            placements=placements if raw_bytes else {},
        )
