"""Turns loaded events into stored rows: the same way at registration and for new rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eyecatch.data.events_spec import EventsSpec
from eyecatch.data.featurizer import Featurizer
from eyecatch.data.histories import Histories
from eyecatch.data.preparing.events import label_of
from eyecatch.data.preparing.features import Encoding, feature_columns, fill_features
from eyecatch.data.preparing.given_histories import number_histories
from eyecatch.data.preparing.negatives import NegativeSampler, forget_strangers
from eyecatch.data.preparing.queries import Database, stream
from eyecatch.data.split import cutoffs, row_type
from eyecatch.data.storage import Rows, open_table, write_table
from eyecatch.data.vocabulary import UNKNOWN

REQUESTS = "requests.arrow"


def write_requests(db: Database, folder: Path, earlier: Path | None) -> None:
    """Store when each request began, which is where the histories of all its rows end."""
    query = "SELECT e.user, e.request, min(e.time) AS start FROM events e"
    if earlier:
        db.register("begun", open_table(earlier / REQUESTS))
        query += " ANTI JOIN begun b ON b.user = e.user AND b.request = e.request"
    query += " WHERE e.user IS NOT NULL AND e.request IS NOT NULL GROUP BY ALL ORDER BY ALL"
    write_table(folder / REQUESTS, stream(db, query), earlier / REQUESTS if earlier else None)


def encode_events(
    db: Database,
    events: EventsSpec,
    featurizer: Featurizer,
    folder: Path,
    *,
    labelled: bool,
    numbered: bool = True,
) -> None:
    """Create the table `encoded` from the view `events`. `folder` is the dataset's.

    It is large, so only if `numbered` does it keep each `row`, and a `cutoff` only for requests.
    """
    encoding = Encoding(db)
    if events.request:
        db.register("requests", open_table(folder / REQUESTS))
        encoding.joins.append("LEFT JOIN requests r ON r.user = e.user AND r.request = e.request")
        encoding.selects.append(f"least(e.time - {events.delay}, r.start) AS cutoff")
    encoding.selects += [
        "e.row, " * numbered + "e.split, e.time",
        f"{label_of(events) if labelled else '0::TINYINT'} AS label",
        f"{'e.user IS NULL' if events.user else 'true'} AS anonymous",
    ]
    if events.positive_from is not None:
        encoding.selects.append(f"{'e.label' if labelled else 0}::FLOAT AS rating")
    for role, catalogue in (("user", featurizer.users), ("item", featurizer.items)):
        if catalogue:
            encoding.look_up(role, catalogue.ids, blank=UNKNOWN)
        else:
            encoding.selects.append(f'{UNKNOWN} AS "{role}"')
    if events.history and featurizer.items:
        number_histories(db, featurizer.items)
        encoding.joins.append("LEFT JOIN given g ON g.history = e.history")
        encoding.selects.append(
            "coalesce(g.start, 0) history_start, coalesce(g.size, 0) history_length"
        )
    encoding.add_features(featurizer.event_columns)
    db.execute(f"CREATE TABLE encoded AS {encoding.query('events')}")


def time_order(events: EventsSpec) -> str:
    """Return SQL that orders rows by time, and breaks ties by content, never by input order."""
    content = [
        "e.user",
        "e.item",
        "e.label",
        "e.cutoff" if events.request else f"e.time - {events.delay}",
    ]
    content += ["e.rating"] * (events.positive_from is not None)
    content += ["e.history_start", "e.history_length"] * bool(events.history)
    content += [column.alias for column in feature_columns(events)]
    # Sorting on one hash takes half as long as sorting on the columns themselves.
    return f"e.time, hash({', '.join(content)})" if events.time else "e.time"


@dataclass(frozen=True)
class RowMaker:
    """Makes rows of the table `encoded`, with its histories cut and any negatives sampled."""

    db: Database
    events: EventsSpec
    featurizer: Featurizer
    histories: Histories
    sampler: NegativeSampler | None
    given_from: int | None = None
    """Where the ready-made histories of `encoded` begin in `histories`, if those are used."""

    @property
    def dtype(self) -> np.dtype[np.void]:
        rated, requests = self.events.positive_from is not None, bool(self.events.request)
        return row_type(self.featurizer.event_columns, rated=rated, requests=requests)

    def rows(self, split: int, order: str) -> Iterator[Rows]:
        """Yield one split, in the order that the SQL `order` gives."""
        featurizer, dtype = self.featurizer, self.dtype
        columns = "COLUMNS(lambda name: name NOT IN ('row', 'split'))"
        query = f"SELECT {columns} FROM encoded e WHERE split = {split}"
        for batch in stream(self.db, f"{query} ORDER BY {order}"):
            rows = np.zeros(len(batch), dtype)
            for name in set(batch.schema.names).intersection(dtype.names or ()):
                rows[name] = np.asarray(batch[name])
            fill_features(rows, batch, featurizer.event_columns)
            if self.given_from is None:
                users, before = batch["user"].to_numpy(), cutoffs(rows, self.events)
                stretches = self.histories.cut(users, before, featurizer.history_length)
                rows["history_start"], rows["history_length"] = stretches
            else:
                rows["history_start"] += self.given_from
            if self.sampler:
                rows = self.sampler.interleave(rows, split)
                forget_strangers(rows, featurizer)
            yield rows
