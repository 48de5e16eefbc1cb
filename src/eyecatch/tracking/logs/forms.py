"""What a line says and where, apart from its digits."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import Enum, auto

from eyecatch.tracking.logs.words import Counter

ZEROS = bytes.maketrans(b"123456789", b"000000000")
MOST_CACHED_BYTES = 4 << 20


class Bar(Enum):
    """A progress bar."""

    COUNTING = auto()
    """Its count is a step, as tqdm's is."""
    AVERAGING = auto()
    """It shows running means, as Keras's does, so only its last state counts."""


@dataclass(slots=True)
class Form:
    """Places in a line. They hold for every line that differs from it only in digits."""

    values: list[tuple[str, slice]] = field(default_factory=list)
    sure: bool = False
    """Whether the values are metrics. If not, they have to show it by changing."""
    wording: str = ""
    """The same for all lines of one print statement."""

    epoch: slice | None = None
    count: slice | None = None
    total: slice | None = None
    counter: Counter = Counter.STEP
    firm: bool = True
    """False where a repeated number may not mean a repeated step: `[0]` may be a rank."""
    bar: Bar | None = None
    evaluating: bool = False
    """Whether a word such as `Test` precedes the count, which may then be of a loop of its own."""
    stamp: slice | None = None

    headings: tuple[str, ...] = ()
    """The splits that a line such as `Test results:` announces, one for each block below it."""
    quotes_next: bool = False
    """Whether the next line repeats an earlier report, as after `Best iteration:`."""
    has_settings: bool = False
    spelled: list[slice] = field(default_factory=list)
    """Names whose digits matter, such as `top5`."""

    @property
    def stepless(self) -> bool:
        return self.epoch is None and self.count is None

    @property
    def counts_evaluation(self) -> bool:
        """Whether it is a line such as `Test [7/9]`."""
        return self.evaluating and self.total is not None and self.counter is Counter.BATCH


class Forms:
    """Parses each shape of line once: a long log has few."""

    def __init__(self, parse: Callable[[str], Form]) -> None:
        self._parse = parse
        self._known: dict[Hashable, Form] = {}
        self._size = 0

    def of(self, line: str) -> Form:
        shape = line.encode(errors="replace").translate(ZEROS)
        form = self._known.get(shape) or self._learn(shape, line)
        if form.spelled:
            key = (shape, *[line[name] for name in form.spelled])
            return self._known.get(key) or self._learn(key, line)
        return form

    def _learn(self, key: Hashable, line: str) -> Form:
        if self._size > MOST_CACHED_BYTES:
            self._known, self._size = {}, 0
        self._size += len(line) + 100
        form = self._known[key] = self._parse(line)
        return form
