"""Whether the columns that a pattern has selected read as bins of one quantity, in rising order."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix

from ..common.errors import listing

# A hyphen that follows a letter or a digit joins two parts, as in "10-14". Elsewhere it is a minus sign.
_NUMBER = re.compile(r"(?:(?<![^\W_])-)?(?:\d+(?:\.\d+)?(?:e[-+]?\d+)?|(?<![^\W\d_])inf(?![^\W\d_]))")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_WORD = re.compile(r"[^\W\d_]+|[<>≤≥]")
_BELOW = {"<", "≤", "lt", "le", "lte", "under", "below", "less", "up", "upto", "most", "before"}
_ABOVE = {">", "≥", "gt", "ge", "gte", "over", "above", "more", "plus", "least", "after"}
_OF_RANGES = _BELOW | _ABOVE | {"to", "from", "than", "at", "and", "or", "between"}
_NO_VALUE = re.compile(r"[\W_]*(nan|na|n/a|nat|null|missing|unknown|other|infrequent_sklearn|\?)[\W_]*")


@dataclass(frozen=True)
class _Bin:
    stem: tuple[str, ...]  # the words before its first number
    unit: tuple[str, ...]  # those after it: "500k" and "1m" cannot be compared
    place: tuple[float, ...]


def doubt_about(chain: Sequence[str]) -> str | None:
    """What is odd about the chain, as a clause; None if nothing is."""
    endings = _endings(chain)
    bins = [_read(ending) for ending in endings]
    stems = Counter(each.stem for each in bins if each)
    stem = min(stems, key=lambda stem: (len(stem), -stems[stem]), default=None)
    if stem is None:
        is_stranger = [bool(_NO_VALUE.fullmatch(ending)) for ending in endings]
    else:
        is_stranger = [each is None or each.stem != stem for each in bins]
    doubts = []
    # The comma of "(100,200]" parts two numbers, and that of "5,000" does not. Either reading will do.
    if not _rises(bins, stem) and not _rises([_read(_THOUSANDS.sub("", ending)) for ending in endings], stem):
        doubts.append("runs against the numbers in the names")
    if strangers := [name for name, is_odd in zip(chain, is_stranger, strict=True) if is_odd]:
        doubts.append(f"takes in {listing(strangers)}, unlike the other bins")
    return " and ".join(doubts) or None


def _endings(names: Sequence[str]) -> list[str]:
    """Each name without the start that all share, unless that would split a number or a word."""
    shared = re.sub(r"(?:(?<![^\W_])-)?(?:\d[\d.,]*)?$", "", commonprefix(list(names)))
    if any(name[len(shared) :][:1].isalpha() for name in names):
        shared = re.sub(r"[^\W\d_]+$", "", shared)
    return [name[len(shared) :].lower() for name in names]


def _read(ending: str) -> _Bin | None:
    if not (numbers := [float(number) for number in _NUMBER.findall(ending)]):
        return None
    before, after = (_WORD.findall(part) for part in _NUMBER.split(ending)[:2])
    side = -1 if _BELOW.intersection(before) else 1 if _ABOVE.intersection(before) else 0
    stem, unit = (tuple(word for word in words if word not in _OF_RANGES) for words in (before, after))
    return _Bin(stem, unit, (numbers[0], side, *numbers[1:]))


def _rises(bins: Sequence[_Bin | None], stem: tuple[str, ...] | None) -> bool:
    by_unit = defaultdict(list)
    for each in bins:
        if each and each.stem == stem:
            by_unit[each.unit].append(each.place)
    return all(places == sorted(places) for places in by_unit.values())
