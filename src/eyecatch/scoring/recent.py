"""What users have done since a dataset's end."""

from collections import deque
from threading import Lock
from typing import NamedTuple

from eyecatch.data.events_spec import EventsSpec
from eyecatch.data.reading import padded_id


class Event(NamedTuple):
    """A user met an item. Where the dataset has ratings, a rating decides whether it is a click."""

    user: str
    item: str
    clicked: bool = True
    rating: float | None = None


class Recent:
    """Events by id, so that they outlast a change of catalogue. Any thread may add or read."""

    def __init__(self, events: EventsSpec) -> None:
        self._longest = events.history_length if events.has_histories else 0
        self._lowest, self._digits = events.positive_from, events.user_digits
        self._users: dict[str, tuple[deque[str], dict[str, float]]] = {}
        self._lock = Lock()

    @property
    def click_value(self) -> float:
        """The rating, or the label, that a bare click stands for."""
        return 1.0 if self._lowest is None else self._lowest

    def value_of(self, event: Event) -> float:
        if event.rating is not None and self._lowest is not None:
            return event.rating
        return self.click_value - (not event.clicked)

    def add(self, event: Event) -> None:
        value = self.value_of(event)
        with self._lock:
            user = padded_id(event.user, self._digits)
            clicks, met = self._users.setdefault(user, (deque(maxlen=self._longest), {}))
            if value >= self.click_value:
                clicks.append(event.item)
            # A rating replaces the last, but seeing an item again takes no click back.
            met[event.item] = (
                value if event.rating is not None else max(value, met.get(event.item, value))
            )

    def of(self, user: str) -> tuple[list[str], dict[str, float]]:
        """Return a user's newest clicks, oldest first, and the value of all that they met."""
        with self._lock:
            clicks, met = self._users.get(padded_id(user, self._digits), ((), {}))
            return list(clicks), dict(met)

    def users(self) -> list[str]:
        with self._lock:
            return list(self._users)
