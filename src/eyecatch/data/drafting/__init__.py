"""A first look at a table: its columns' likely roles, and a draft spec that has them."""

from eyecatch.data.drafting.guessing import Guess, guess_events
from eyecatch.data.drafting.other_tables import guess_files, guess_pairs, guess_side
from eyecatch.data.drafting.writing import draft_spec, write_spec

__all__ = [
    "Guess",
    "draft_spec",
    "guess_events",
    "guess_files",
    "guess_pairs",
    "guess_side",
    "write_spec",
]
