"""What a table's labels stand for: NULL, all the rest or, where the sample shows it, a list such as `North, East`."""

import re
from collections import Counter
from collections.abc import Iterable

from sqlgen.numerals import CURRENCY_SIGNS
from sqlgen.readers.core.sample import KnownLevels, Sample

REFERENCE_WORD = r"(?:ref\.?|reference|base|baseline|omitted)"
#: After a level: north (ref).
REFERENCE_MARK = re.compile(rf"(?i) ?[(\[]{REFERENCE_WORD}(?: level)?[)\]]$")

_MISSING = re.compile(r"missing(?: values?| data)?|null|blank|empty|n/a|not (?:given|stated|available|provided)")
_UNSEEN = re.compile(
    r"(?:all|any) others?(?!.* (?:except|but|than) )(?: [a-z ]+)?"
    r"|(?:all|any|every)\w* else|else|otherwise|unseen|(?:all )?remaining|the rest"
)
#: These are ordinary levels of many a column too.
_MAYBE_MISSING, _MAYBE_UNSEEN = re.compile("unknown|not known"), re.compile("others?|default")
_POLICY = re.compile("|".join(each.pattern for each in (_MISSING, _UNSEEN, _MAYBE_MISSING, _MAYBE_UNSEEN)))
_TOTAL = re.compile(r"(?i)(?:(?:grand )?totals?|(?:weighted )?average)\W*(?:\(.*\))?")
_FOOTNOTE_MARK = re.compile(r" ?[*†]{1,3}$")
_PRICE = re.compile(rf"[{CURRENCY_SIGNS}]\d+(?:,\d{{3}})*")
_CODES = re.compile(r"\d+(?:(?:, | or | & )\d+)+")
_TRUTHS = {"yes": "TRUE", "y": "TRUE", "no": "FALSE", "n": "FALSE"}


def _words(label: str) -> str:
    return label.strip(" ()<>[]_*").lower()


def means_missing(label: str, is_sure: bool = False) -> bool:
    return bool(_MISSING.fullmatch(_words(label)) or (not is_sure and _MAYBE_MISSING.fullmatch(_words(label))))


def means_unseen(label: str, is_sure: bool = False) -> bool:
    return bool(_UNSEEN.fullmatch(_words(label)) or (not is_sure and _MAYBE_UNSEEN.fullmatch(_words(label))))


def is_policy_label(label: str) -> bool:
    return bool(_POLICY.fullmatch(_words(label)))


def levels_by_label(labels: Iterable[str], known: KnownLevels | None) -> dict[str, list[str]]:
    """A label never takes a level that another has: beside `Teacher`, `Teacher, primary` is a level of its own."""
    readings = {label: _levels_in(label, known) for label in dict.fromkeys(labels)}
    claims = Counter(level for levels in readings.values() for level in levels)
    return {label: levels if all(claims[v] == 1 for v in levels) else [label] for label, levels in readings.items()}


def _levels_in(label: str, known: KnownLevels | None) -> list[str]:
    if known and label in known:
        return [label]
    bare = REFERENCE_MARK.sub("", _FOOTNOTE_MARK.sub("", label))
    listed, joined = ([piece.strip() for piece in re.split(by, bare)] for by in ("[,;|]", "[,/&]| or | and "))
    if all(map(is_policy_label, joined)):
        return joined
    if known is None:
        return [label]
    if known.kind == "text":  # only a list may name a level that the sample lacks: Trinidad and Tobago is one
        return listed if any(v in known for v in listed) else joined if all(v in known for v in joined) else [label]
    if known.kind == "boolean":
        return [_TRUTHS.get(bare.lower(), bare)]
    if _CODES.fullmatch(bare):
        return joined
    if (pair := re.fullmatch("(.+)(?:, | or | ?/ ?)(.+)", bare)) and is_policy_label(pair[2]):
        return [*_levels_in(pair[1], known), pair[2]]
    return [bare[1:].replace(",", "") if _PRICE.fullmatch(bare) else bare]


def is_total(label: str, sample: Sample) -> bool:
    """Whether a row may only sum up the others. `Total` and `Average` are levels too, of a loss or a credit rating."""
    if not _TOTAL.fullmatch(label.strip()):
        return False
    texts = (sample.levels(name) for name in sample.columns if sample.kind(name) == "text")
    return not any(known and label in known for known in texts) and not any(
        label in own for own in sample.stated.values()
    )
