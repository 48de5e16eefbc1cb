"""Histories that come ready-made, in a column of the events.

Each distinct one is stored once, after the users' own entries, and rows point into them as usual.
A user's own entries are then only their latest history, for when they are asked about.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.featurizer import Catalogue
from eyecatch.data.preparing.queries import Database, spill
from eyecatch.data.reading import JOINT
from eyecatch.data.vocabulary import UNKNOWN

MEMBERS = f"string_split(history, '{JOINT}')"
LATEST_ENTRIES = f"""(
    WITH last AS (
        SELECT e.user, unnest(max({{time: e.time, start: history_start, size: history_length}}))
        FROM encoded e WHERE e.user != {UNKNOWN} GROUP BY e.user
    )
    SELECT l.user, l.time - 1 AS time, g.item, g.place
    FROM (SELECT *, unnest(range(start, start + size)) AS place FROM last) l
    JOIN given_entries g ON g.place = l.place
    UNION ALL
    SELECT e.user, e.time, e.item, e.item
    FROM encoded e JOIN last l ON l.user = e.user AND l.time = e.time WHERE e.label = 1
)"""
"""Each user's last row's history, and then their clicks of that moment."""


def list_history_ids(db: Database) -> None:
    """Create the table `history_ids`, of the distinct ids in the histories of `events`."""
    distinct = "SELECT DISTINCT history FROM events"
    db.execute(
        f"CREATE TABLE history_ids AS SELECT DISTINCT unnest({MEMBERS}) AS id FROM ({distinct})"
    )


def number_histories(db: Database, items: Catalogue) -> None:
    """Create `given`, each history's `start` and `size`, and the entries there, `given_entries`."""
    db.register("given_ids", items.ids.table())
    db.execute(f"""
        CREATE OR REPLACE TABLE given AS
        SELECT *, (sum(size) OVER (ORDER BY history) - size)::BIGINT AS start FROM (
            SELECT history, len({MEMBERS}) AS size FROM events WHERE history IS NOT NULL GROUP BY 1
        );
        CREATE OR REPLACE TABLE given_entries AS
        SELECT g.place, coalesce(i.index, {UNKNOWN}) AS item FROM (
            SELECT unnest(range(start, start + size)) AS place, unnest({MEMBERS}) AS id FROM given
        ) g LEFT JOIN given_ids i ON i.text = g.id
    """)


def given_items(db: Database, scratch: Path) -> NDArray[np.int32]:
    """Return the entries, in the order that `start` counts."""
    return spill(db, "SELECT item AS given FROM given_entries ORDER BY place", scratch)["given"]
