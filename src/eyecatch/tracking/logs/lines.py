"""Cuts a terminal's stream into plain lines. Each redrawing of a progress bar is one."""

import re
import unicodedata

LONGEST_LINE = 20_000
ESCAPES = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b]*+(?:\x07|\x1b\\)?|\(?.)")
BAR_END = re.compile(r"(?:it/s|s/it)[^\[\]]{0,300}+\](?=\S)")


class Lines:
    """Takes text in pieces of any size."""

    def __init__(self) -> None:
        self.too_long = 0
        """Lines that were left out, since cutting one might cut a number."""
        self._rest = ""

    def feed(self, text: str) -> list[str]:
        """Return the lines that `text` completes, without the empty ones."""
        *whole, rest = (self._rest + text).replace("\r", "\n").replace("\b", "\n").split("\n")
        self._rest = rest[: LONGEST_LINE + 1]
        lines = []
        for line in filter(None, whole):
            if len(line) > LONGEST_LINE:
                self.too_long += 1
                continue
            if "\x1b" in line:
                line = ESCAPES.sub("", line)
            line = unicodedata.normalize("NFKC", line).replace("\N{MINUS SIGN}", "-")
            if "it/s" in line or "s/it" in line:
                # A bar leaves the cursor at its end, and the next print goes on from there.
                lines += BAR_END.sub("\\g<0>\n", line).split("\n")
            elif line and not line.isspace():
                lines.append(line)
        return lines
