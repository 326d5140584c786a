"""What a rating manual calls things. Each pattern is matched against `plain` text."""

import re
from collections.abc import Iterator

from sqlgen.numerals import CURRENCY_SIGNS
from sqlgen.readers.coefficients import headings
from sqlgen.tabular import Grid

CURRENCY = re.compile(rf"^[{CURRENCY_SIGNS}] ?| ?[{CURRENCY_SIGNS}]$")

BASE_RATE = re.compile(
    r"(?:\w+ )?base(?:line)? ?(?:rate|premium|value|frequency|cost|price|points|score)(?: per \w+(?: \w+)?)?"
)
RATIO = re.compile(r"(?:\w+ )?(?:relativit(?:y|ies)|multipliers?|factors?|differentials?)(?: \w+)?|rel|odds ratio")
COEFFICIENT = re.compile(r"(?:log )?(?:coefficients?|coef|estimate|beta)|log relativity")
POINTS = re.compile("points|score")
CHANGE = re.compile(r"(?:\w+ )?(?:load(?:ing)?|surcharge|discount|adjustment)s?")
_VALUES = (RATIO, COEFFICIENT, POINTS, CHANGE, BASE_RATE)
VARIABLE = re.compile(
    r"(?:rating )?(?:factor|variable|characteristic|feature)(?: name)?|term|parameter|predictor|covariate"
)
LEVEL = re.compile(r"(?:factor )?(?:levels?|bands?|category|class|group|code|value|range|option|key|bin|attribute)|")
DESCRIPTIVE = re.compile(
    r"(?:\w+ )?(?:exposures?|polic(?:y|ies)|claims?|counts?|volume|weights?|share|notes?|comments?|descriptions?"
    r"|remarks?|source|std error|standard error|se|p value|ci|[lu]cl)(?: \w+)?|(?:lower|upper) \d+|n|no|id|base"
)
#: The heading of a band's end, with the input's name before or after it.
LOW = re.compile(r"(?:(.*) )?(?:from|min(?:imum)?|lower(?: bound| limit)?|low|start|over|above|>=?)(?: (.*))?")
HIGH = re.compile(
    r"(?:(.*?) )?(?:up to|to|max(?:imum)?|upper(?: bound| limit)?|high|end|below|under|less than|<=?)(?: (.*))?"
)
#: Headings that give their column a unit, matched as they are typed.
IN_MONEY = re.compile(rf"[{CURRENCY_SIGNS}]|\b(?:GBP|USD|EUR)\b")
IN_THOUSANDS = re.compile(rf"(?i)(?<![\d,.])000s?\b|thousands|[mb]illions|\(k\b|[{CURRENCY_SIGNS}](?:k|mn?|bn)\b")
#: Facts about the document, which change no score.
ABOUT = re.compile(
    r"(?:\w+ )?(?:date|version|edition|author|owner|status|product|company|insurer|currency|title|reference|by)"
    r"|effective(?: from| to)?|valid (?:from|to)|notes?|source|line of business|state"
)
PROSE_SHEET = re.compile(
    r"(?:\w+ )?(?:notes?|cover|read ?me|contents|index|about|info\w*|log|history|instructions|control)"
)
_RULE = re.compile(
    r"\b(?:min|max)(?:imum)? premium|\b(?:cap(?:ped)?|fees?|tax|ipt|expenses?|commission|surcharge|add)\b"
)
_CAPTION = re.compile(r"(?i)^(?:(?:table|exhibit|factor|step) *\w{0,4} *[-–:.)]|\d+ *[-–:.)_]?) *")
_SUFFIX = re.compile(
    r"(?i)[ _:-]+(?:rating|relativit\w+|factors?|multipliers?|tables?|bands?|loadings?|interaction|grid)$"
)
_CROSS = re.compile(r"(?i) +(?:x|by|vs\.?|and|&) +| *[×*\\/:] *|_x_")


def plain(text: str) -> str:
    """In lower case, with single spaces, and without punctuation or what stands in brackets."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text[:200]).lower().replace("≥", ">=").replace("≤", "<=")
    return " ".join(re.findall(r"[^\W_]+|[<>]=?", re.sub(r"\(.*?\)", "", text)))


def is_value_heading(cell: str) -> bool:
    text = plain(cell)
    return headings.is_ratio(text) or any(kind.fullmatch(text) for kind in _VALUES)


def states_rule(text: str) -> bool:
    """Whether text seems to give an amount that changes the premium, as `Minimum premium: 250` does."""
    rule = _RULE.search(text.lower())
    return bool(rule and (re.search(r"\d", text[rule.end() :]) or has_amount(text)))


def has_amount(text: str) -> bool:
    return bool(re.search(rf"[{CURRENCY_SIGNS}] ?[1-9]|\d ?[%€]", text))


def amount(cell: str, grid: Grid) -> float | None:
    """A number, with or without a currency sign. Money has two decimals, so £1,250 is over a thousand."""
    if (bare := CURRENCY.sub("", cell)) == cell:
        return grid.number(cell)
    return grid.number(re.sub(r"^([1-9]\d{0,2})[.,](\d{3})$", r"\1\2", bare))


def looks_numeric(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+−–]? ?[\d.,' \u00a0\u202f]*\d(?:[eE][-+]?\d+)? ?%?", CURRENCY.sub("", cell)))


def names_in(caption: str) -> Iterator[str]:
    """What a heading or title may call its input, from the most literal: `Table 2: Age (years) factors` gives `Age`."""
    name = caption.strip()
    yield name
    name = _CAPTION.sub("", name)
    yield (name := " ".join(re.sub(r"[(\[].*?[)\]]", "", name).split()).strip(" :"))
    yield (name := re.sub(r"(?i)^(?:interaction|relativities|factors)(?::| for| by| of| -) *", "", name))
    while (shorter := _SUFFIX.sub("", name)) != name:
        yield (name := shorter)


def crossed(caption: str) -> list[str]:
    """The two inputs of `Age x Gender` or `Age \\ Gender`; none if it does not name two."""
    *_, name = names_in(caption)
    pieces = _CROSS.split(name)
    return pieces if len(pieces) == 2 and all(pieces) else []
