"""Guessing the roles in tables of items, of users, of pairs of texts and of files."""

from pathlib import Path

from eyecatch.data.drafting.guessing import (
    CLICKS,
    ENOUGH_ROWS,
    ITEMS,
    RATINGS,
    USERS,
    Draft,
    Guess,
    id_names,
    lowest_positive,
    reason_to_omit,
)
from eyecatch.data.drafting.samples import NUMBER, Sample, read_samples
from eyecatch.data.reading import Layout
from eyecatch.media import AUDIO, IMAGE

ANY = (".*",)
TITLES = ("(item|product|prod|movie)?(title|name)", ".*(desc|description|text|summary)")
UNUSED = "has no use in this kind of table"


def guess_side(path: Path | str, layout: Layout, role: str) -> Guess:
    """`role` is `user` or `item`."""
    draft = Draft(*read_samples(path, layout))
    names = id_names(ITEMS if role == "item" else USERS)
    draft.take(
        "id", lambda column: len(column.values) > len(column.cells) / 2, (*names, "id", *ANY)
    )
    if role == "item":
        for modality in (IMAGE, AUDIO):
            if files := _files(draft, modality.suffixes):
                draft.roles[f"{modality.name}_column"] = files
        draft.take("text", _is_text, TITLES)
        draft.take(
            "text", lambda column: _is_own(column) and column.all_fit("(?s)(?!.*://).*"), ANY
        )

    def why_not(column: Sample) -> str | None:
        own = f"is different for nearly every {role}" if _is_own(column) else None
        return reason_to_omit(column, None, draft.whole) or own

    return draft.finish(why_not)


def guess_pairs(path: Path | str, layout: Layout) -> Guess:
    draft = Draft(*read_samples(path, layout))
    draft.take("label", Sample.is_binary, CLICKS + ANY)
    draft.take("label", lambda column: column.is_rating(), RATINGS + ANY)
    draft.take("left", _is_text, ("left|question|query|.*1", *ANY))
    draft.take("right", _is_text, ("right|answer|sentence|passage|.*2", *ANY))
    lowest = lowest_positive(label) if (label := draft.roles.get("label")) else None
    return draft.finish(lambda _: UNUSED).model_copy(update={"positive_from": lowest})


def guess_files(path: Path | str, layout: Layout) -> Guess:
    """A list of photos or clips, and their classes."""
    draft = Draft(*read_samples(path, layout))
    if files := _files(draft, IMAGE.suffixes + AUDIO.suffixes):
        draft.roles["file"] = files
    draft.take("label", lambda column: column.values, ("label|class|category", *ANY))
    return draft.finish(lambda _: UNUSED)


def _is_text(column: Sample) -> bool:
    return bool(column.values) and not column.all_fit(NUMBER)


def _is_own(column: Sample) -> bool:
    """Tell a text with spaces or slashes that few rows share, as a title or an address is."""
    many = len(column.values) > max(0.9 * len(column.cells), ENOUGH_ROWS)
    return (
        many and sum(" " in each or "/" in each for each in column.values) > len(column.values) / 2
    )


def _files(draft: Draft, suffixes: tuple[str, ...]) -> Sample | None:
    def are_files(names: set[str]) -> bool:
        return bool(names) and all(n.lower().endswith(suffixes) and "://" not in n for n in names)

    return next((column for column in draft.free if are_files(column.values)), None)
