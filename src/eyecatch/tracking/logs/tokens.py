"""The tokens of a line. No pattern here goes back over what it has matched, so time is linear."""

import re

WHOLE = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,5}(?!\d)|\d++)"
NUMBER = rf"[-+]?(?:(?:{WHOLE}(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d++)?|(?ai:nan|inf(?:inity)?)\b)"
# A number with one of these after it is a duration, a size, a version or part of a sum.
UNIT = r"""
    [^\W\d][\w/]*+ | (?:[.,]\d++)++ | \ ?\*\ ?\w
  | \ {1,3}(?:ms|s|secs?|seconds?|mins|minutes?|hours?|days?|[KMG]i?B)\b(?![:=/]|\ [:=])
"""
RATE = r"\ ?% | (?:\ \w++)?/(?:s|sec|it|step|batch)\b(?!\ ?[:=])"

TOKEN = re.compile(
    rf"""
    (?P<space> [\s"'`\#)]++ | (?:[\w.]{{0,12}}(?:[Tt]ensor|[Aa]rray|float\d\d))\( )
  | (?P<stamp> \d{{4}}[-/]\d\d[-/]\d\d
        (?P<time> [\ T]\d\d:\d\d:\d\d (?:[.,]\d++)? (?:Z|[-+]\d\d:?\d\d)? )? )
  | (?P<clock> (?:\d\d/\d\d(?:/\d++)?\ )? \d++:\d\d(?::\d\d)?(?:[.,]\d++)?(?!\d) )
  | (?P<bar> \d++%(?: \|[^|]*+\|? | (?=\ ++(?:[━╸╺─]|\d++/\d++\ \[)) ) | [━╸╺]++
        | \[[=>.]{{5,}}+\] )
  | (?P<fraction> (?P<count>{WHOLE}) (?: \ {{0,9}}/\ {{0,9}}(?:(?P<total>{WHOLE})|Unknown|\?)
        (?!\.\d) (?:\ ?\(\ *+(?P<share>[\d.]++)%\))? | (?P<endless>it)(?=\ \[) ) )
  | (?P<number> (?P<digits>(?>{NUMBER})) (?:(?P<unit>{UNIT})|{RATE})? )
  | (?P<level> (?:INFO|DEBUG|NOTICE)\b )
  | (?P<word> (?i:epoch|step|iter)(?=\d++\b) | @\[[^\[\]]{{1,80}}+\]
        | [^\W\d](?:@[a-z]++=[\d.]++(?=:)|[\w@]|[-./'](?=\w))*+
          (?:\([\w.@%]{{1,24}}\)|\.(?=\ [a-z]))? )
  | (?P<sign> [:=]++ | (?<=['"]),(?=\ ?-?\d) )
  | (?P<mark> . )
    """,
    re.VERBOSE | re.DOTALL,
)
AVERAGING_BAR = re.compile(r" *+(?:\[[=>.]{5}|[━╸╺]|- ++\d++m?s\b|\d++m?s\b)")
"""What follows the count at the start of such a bar's line."""


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float(text.replace(",", ""))


def is_whole(text: str) -> bool:
    """Whether a number is written without a point or an exponent."""
    return text.lstrip("+-").replace(",", "").isdigit()
