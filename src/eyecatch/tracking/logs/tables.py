"""Tables in a log. A row is rewritten as named numbers, for the grammar to read."""

import csv
import re

from eyecatch.tracking.logs.tokens import NUMBER
from eyecatch.tracking.logs.words import Nature, counter_of, nature_of, word_of

MOST_HEADERS, MOST_BOXED_ROWS = 16, 200
DELIMITERS = ("|", "\t", ";", ",", " ")
WALLS = str.maketrans("│┃", "||")
BAR = re.compile(r": ++\d++%[| ].*")
GAP = re.compile(r" {2,}+")
NUMERIC = re.compile(rf"{NUMBER}(?:/\d++| ?%|[A-Za-z]{{1,2}})?|\d++(?::\d\d)++")
GROUPED = re.compile(r"[-+]?\d{1,3}(?:(?: \d{3})++(?:[.,]\d++)?|(?:\.\d{3})++,\d++)")
"""`1 234.5` and `1.234,5`."""
BEGINS_WITH_NUMBER = re.compile(rf"(?:tensor\(|\[)?(?>{NUMBER})(?![\w.])")
LIKE_HEADER = re.compile(r"(?:[^\W\d][\w@.-]*+|[^\w=:{}])++")
BOXED_ROW = re.compile(r" *+[|│] *+([^\W\d][^|│]*+)[|│] *+([^|│ ]*+) *+[|│] *+")
SHORT_NAMES = {"E": "epoch", "#": "step"}
NOT_IN_NAMES = re.compile(r"[^\w@./ -]++")


class Tables:
    """Remembers headers, so other prints may stand between the rows."""

    def __init__(self) -> None:
        self._headers: dict[tuple[str, int], list[str]] = {}
        self._delimiters: list[str] = []
        self._box: list[str] = []
        self._section = ""
        self.unread = 0
        """Cells under a measure that hold text."""
        self.first_unread = ""

    def rewrite(self, line: str) -> list[str]:
        """Return the lines that stand for this one."""
        if "|" in line or "│" in line or self._box:
            if self._add_to_box(line):
                return []
            if self._box:
                return [*self.close_box(), self._row(line) or line]
        return [(self._delimiters and self._row(line)) or line]

    def close_box(self) -> list[str]:
        box, self._box, self._section = self._box, [], ""
        return [", ".join(box)] if box else []

    def notice(self, line: str) -> None:
        """Take a line that reports nothing for a header, if it names a step or a measure."""
        if not LIKE_HEADER.fullmatch(line := _bare(line)):
            return
        delimiter = next((each for each in DELIMITERS if each in line.strip()), " ")
        cells = _cells(line, delimiter)
        ways = [cells, GAP.split(line.strip())] if delimiter == " " else [cells]
        for cells in ways:
            names = [_name(cell) for cell in cells]
            known = [_is_known(name) for name in names]
            # A sentence has single spaces too.
            aligned = delimiter != " " or "  " in line.strip() or all(known) or _counts(names[0])
            if len(names) > 1 and any(known) and aligned:
                if len(self._headers) == MOST_HEADERS:
                    del self._headers[next(iter(self._headers))]
                self._headers[delimiter, len(names)] = names
                self._delimiters = [d for d in DELIMITERS if any(d == k for k, _ in self._headers)]

    def _row(self, line: str) -> str | None:
        line = _bare(line)
        for delimiter in self._delimiters:
            if delimiter not in line:
                continue
            cells = _cells(line, delimiter)
            if not (names := self._headers.get((delimiter, len(cells)))):
                continue
            cells = [_ungrouped(cell) if GROUPED.fullmatch(cell) else cell for cell in cells]
            if delimiter == ";":
                cells = [cell.replace(",", ".") for cell in cells]
            row = [(name, cell) for name, cell in zip(names, cells, strict=True) if name and cell]
            numeric = [NUMERIC.fullmatch(cell) for _, cell in row]
            counts = [n for (name, _), n in zip(row, numeric, strict=True) if _counts(name)]
            # With text for its step, it is a summary, or a row of another table.
            if counts and not any(counts):
                continue
            if (counts and delimiter != " ") or 2 * sum(map(bool, numeric)) > len(row):
                self._note_text([each for each, n in zip(row, numeric, strict=True) if not n])
                return _named(row)
        return None

    def _note_text(self, cells: list[tuple[str, str]]) -> None:
        for name, cell in cells:
            if _is_known(name) and cell.strip("-") and not BEGINS_WITH_NUMBER.match(cell):
                self.unread += 1
                self.first_unread = self.first_unread or f'"{cell[:40]}" under "{name[:40]}"'

    def _add_to_box(self, line: str) -> bool:
        """Gather rows of `| name | value |`, which together are one report."""
        row = BOXED_ROW.fullmatch(line)
        if not row or len(self._box) == MOST_BOXED_ROWS:
            return False
        name, cell = row[1].strip(), row[2]
        if not cell and name.endswith("/"):
            self._section = name if word_of(name).split else ""
        elif NUMERIC.fullmatch(cell):
            self._box.append(f"{self._section}{_name(name)}: {cell}")
        else:
            return False
        return True


def _bare(line: str) -> str:
    """Drop a progress bar at the end, and use one kind of wall."""
    line = BAR.sub("", line) if "%" in line else line
    return line if line.isascii() else line.translate(WALLS)


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    if delimiter == "|":
        line = line.strip().strip("|")
    if '"' in line:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def _ungrouped(cell: str) -> str:
    cell = cell.replace(" ", "")
    return cell.replace(".", "").replace(",", ".") if "," in cell else cell


def _name(cell: str) -> str:
    return SHORT_NAMES.get(cell) or NOT_IN_NAMES.sub(" ", cell).strip()


def _counts(name: str) -> bool:
    return counter_of(word_of(name).text) is not None


def _is_known(name: str) -> bool:
    return _counts(name) or nature_of(word_of(name).text) is Nature.MEASURE


def _named(row: list[tuple[str, str]]) -> str:
    """In a long table, one column holds the names of the values in another."""
    cells = {name.lower(): cell for name, cell in row}
    key = next((key for key in ("metric", "name", "tag") if key in cells), None)
    if key and "value" in cells:
        row = [(name, cell) for name, cell in row if name.lower() not in (key, "value")]
        row.append((_name(cells[key]), cells["value"]))
    # Text is cut to a quoted word, so that it can say `val`, but can't name a number of its own.
    return " | ".join(
        [f'{n}: "{cell.split()[0]}"' if cell[0].isalpha() else f"{n}: {cell}" for n, cell in row]
    )
