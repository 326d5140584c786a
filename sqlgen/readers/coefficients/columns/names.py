"""A coefficient's name to the parts of its design column.

R glues a level to its input (`sexfemale`) and joins the factors of an interaction with colons, which a level
may hold too. So every way to split a name is tried. Each reading has a doubt, the least doubtful wins, and a
tie is a question.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Literal, NamedTuple

from sqlgen.errors import InputError, did_you_mean, option
from sqlgen.model import (
    Categorical,
    Column,
    Expr,
    call,
    input_names,
    level_of,
    name_text,
    short_label,
)
from sqlgen.model.parsing import expression_of
from sqlgen.numerals import NUMBER
from sqlgen.readers.coefficients.calls import call_end, fitted_syntax
from sqlgen.readers.coefficients.columns.heads import Head, head_of, raw_power
from sqlgen.readers.coefficients.estimates import Estimates, is_intercept
from sqlgen.readers.coefficients.sample import Inputs
from sqlgen.readers.coefficients.scale import ask_if_raw
from sqlgen.readers.core.contract import Blank, ask
from sqlgen.readers.core.sample import KnownLevels

MAX_NAME_LENGTH = 5_000
MAX_COLONS = 40
#: The suffix of an ordered factor's polynomial contrast, in R and in patsy, with its degree.
DEGREES = {".L": 1, ".Q": 2, ".C": 3, ".Linear": 1, ".Quadratic": 2, ".Cubic": 3} | {f"^{n}": n for n in range(4, 96)}

# Doubts. `x11` is the column of that name sooner than level 1 of a numeric x1, so that reading is only LIKELY.
CERTAIN, LIKELY, UNSAMPLED, UNCHECKED, LAST_RESORT = 0, 1, 2, 3, 1000

_BACKTICKED = re.compile(r"`((?:[^`\\]|\\.)+)`(.*)", re.DOTALL)
_BRACKETED = re.compile(r"([^\[\]]+)(\[.*\])", re.DOTALL)
#: What scikit-learn's ColumnTransformer puts before a name, and R before a column that a formula took from a frame.
_PREFIX = re.compile(r"([A-Za-z][\w.-]*?)(__|\$)(?=.)")
_PLAIN_STEP = re.compile(r"(?i)(?:num|cat|bool|bin|flag|ohe|one_?hot|dumm|remainder|pass|raw|enc)[a-z_]*")
_NOT_A_TERM = re.compile(
    r"(?i)(?:sd|cor)__.*|\(phi\).*|log\((?:theta|scale)\)|(?:num\.? ?)?obs(?:ervations|\.)|total|[ab]ic|log[- .]?lik.*"
    r"|(?:adj\S* |pseudo.)?r(?:.?squared|²)"
)


class Pick(NamedTuple):
    """One dummy or contrast of a factor."""

    head: Head
    label: str  # male, 1 or .L when glued; T.male when bracketed
    style: Literal["glued", "bracketed", "listed"]
    keys: tuple[int, ...] | None = None  # of the bands that a table's label stands for


Part = Expr | Pick


class Reading(NamedTuple):
    doubt: int
    parts: tuple[Part, ...]


class NameReader:
    def __init__(self, inputs: Inputs, estimates: Estimates) -> None:
        self.inputs = inputs
        self._alone = {row.name for row in estimates.rows if not row.is_listed}
        self._piece = cache(self._read_piece)

    def read(self, name: str) -> tuple[Part, ...]:
        """The parts whose product the coefficient multiplies; none for the intercept."""
        if is_intercept(name):
            return ()
        require_short(name)
        first, *others = self._readings(name)
        if others and others[0].doubt == first.doubt:
            ask_which(name, first.parts, others[0].parts)
        elif first.doubt >= 2 * UNCHECKED and self.inputs.table is None and re.search(r": |:\d", name):
            ask(
                "Some names, by their colons, may be a column and its level or a product of columns.",
                {
                    "to show which": {"data": Blank("FILE")},
                    "to name the levels": {"levels": {"INPUT": [Blank("A"), "B"]}},
                },
            )
        return first.parts

    def rival(self, name: str) -> Iterator[Pick]:
        """The ways to read a column's name as a level that another column is known to have."""
        readings = self._glued(name)
        return (r.parts[0] for r in readings if r.doubt <= LIKELY and isinstance(r.parts[0], Pick))

    def _readings(self, name: str) -> list[Reading]:
        """The two least doubtful readings, or the only one."""
        pieces = name.split(":")
        best: dict[int, list[Reading]] = {len(pieces): [Reading(CERTAIN, ())]}
        errors = []
        for start in reversed(range(len(pieces))):
            found = []
            for end in range(start + 1, len(pieces) + 1):
                readings = self._piece(":".join(pieces[start:end])) if best[end] else []
                if isinstance(readings, InputError):
                    errors.append(readings)
                    continue
                found += [Reading(a.doubt + b.doubt, a.parts + b.parts) for a in readings for b in best[end]]
            best[start] = sorted(dict.fromkeys(found), key=lambda reading: reading.doubt)[:2]
        if not best[0]:
            raise errors[0] if errors else self._unknown(name)
        return best[0]

    def _unknown(self, name: str) -> InputError:
        if re.search(r"\S\|\S", name):
            return InputError("this is a cutpoint of an ordinal model. Import the fit itself: sqlgen import fit.rds.")
        if self.inputs.table is None and self.inputs.variables is None:
            return InputError(
                f"this is not a column or a term. Give {option('data', 'FILE')}, or remove the row if it is neither."
            )
        columns = self.inputs.table.column_names if self.inputs.variables is None else self.inputs.variables
        place = "sample" if self.inputs.variables is None else "formula"
        return InputError(
            f"this is not a column of the {place}, nor one followed by a "
            f"level.{did_you_mean(name, columns)} Add the column to the sample, give its levels with "
            f"{option('levels', {'INPUT': ['A', 'B']})}, or say what the name means with "
            f"{option('terms', {name: 'TERM'})}."
        )

    def _read_piece(self, piece: str) -> list[Reading] | InputError:
        """Each reading of one factor's text. A refusal is kept in case the name has no other reading."""
        piece = piece.strip(" ") if piece.strip(" ") in self.inputs else piece
        if quoted := _BACKTICKED.fullmatch(piece):
            name, suffix = re.sub(r"\\(.)", r"\1", quoted[1]), quoted[2]
            if not suffix and name not in self.inputs and (inner := self._piece(name)) and self.inputs.table:
                return inner  # caret and glmnet wrappers put backticks around the whole of a glued name
            return list(self._levels_of(Head(Categorical(name)), suffix)) if suffix else [_reading(Column(name))]
        readings = [_reading(Column(self.inputs.input_name(piece)))] if piece in self.inputs else []
        readings += self._glued(piece)
        if all(reading.doubt > LIKELY for reading in readings) and (unprefixed := self._unprefixed(piece)):
            return unprefixed
        if call_end(piece):  # scale(x) is not the level "cale(x)" of a column s
            readings = [reading for reading in readings if reading.doubt <= LIKELY]
        try:
            return readings if any(r.doubt <= LIKELY for r in readings) else readings + self._spelled_out(piece)
        except InputError as error:
            return readings or error

    def _unprefixed(self, piece: str) -> list[Reading]:
        prefix = None if self.inputs.table is None else _PREFIX.match(piece)
        readings = self._piece(piece[prefix.end() :]) if prefix else []
        if not prefix or isinstance(readings, InputError):
            return []
        is_number = any(not isinstance(part, Pick) for reading in readings for part in reading.parts)
        is_plain = prefix[2] == "$" or _PLAIN_STEP.fullmatch(prefix[1])
        if is_number and not is_plain and self.inputs.options.standardized is None:
            ask_if_raw(
                f"Names that start with {prefix[0]!r} come from a step that may have scaled or changed the inputs."
            )
        return readings

    def _glued(self, piece: str) -> Iterator[Reading]:
        for cut in range(1, len(piece)):
            name = piece[:cut]
            if name in self.inputs and (name not in self._alone or name in self.inputs.stated):
                head = Head(Categorical(name), is_declared=self.inputs.variables is not None)
                yield from self._levels_of(head, piece[cut:])

    def _levels_of(self, head: Head, suffix: str) -> Iterator[Reading]:
        known = self.inputs.levels(head.axis.name) if isinstance(head.axis, Categorical) else None
        is_bracketed = suffix[0] == "[" and suffix[-1] == "]"
        if known and suffix in known:
            yield _reading(Pick(head, suffix, "glued"), CERTAIN if known.kind in ("text", "boolean") else LIKELY)
        elif known and suffix[0] in "_.=: " and suffix[1:] in known:  # pandas, scikit-learn, H2O, SAS, scorecards
            yield _reading(Pick(head._replace(is_encoded=True), suffix[1:], "glued"), LIKELY)
        elif is_bracketed and not (suffix.count(",") == 1 and NUMBER.fullmatch(suffix[1:].partition(",")[0])):
            yield _reading(Pick(head._replace(is_declared=True), suffix[1:-1], "bracketed"), _colon_doubt(suffix))
        elif suffix in DEGREES and (suffix[0] == "." or f"{short_label(head.axis)}.L" in self._alone or not known):
            yield _reading(Pick(head, suffix, "glued"), LIKELY)
        elif not known:
            if head.is_declared and not (":" in suffix and self.inputs.table is not None):
                yield _reading(Pick(head, suffix, "glued"), _colon_doubt(suffix))
        elif suffix.isdecimal() or suffix in ("NA", "_nan") or _could_be_level(suffix, head, known):
            yield _reading(Pick(head, suffix, "glued"), _colon_doubt(suffix))

    def _spelled_out(self, piece: str) -> list[Reading]:
        """A call, patsy's brackets or arithmetic; failing those and a sample, the name of a column."""
        if end := call_end(piece):
            return self._call(piece, end)
        if (bracketed := _BRACKETED.fullmatch(piece)) and ":" not in bracketed[1] and bracketed[1][-1] != " ":
            is_known = bracketed[1] in self.inputs
            return [] if is_known else list(self._levels_of(Head(Categorical(bracketed[1])), bracketed[2]))
        if ":" in piece or not piece.strip() or NUMBER.fullmatch(piece) or re.search(r"\S\|\S", piece):
            return []
        if comparison := re.fullmatch(r"(.+ (?:[<>]=?|[=!]=|%in%) .+)(TRUE|FALSE)", piece):
            return [_reading(_indicator(expression_of(fitted_syntax(comparison[1])), comparison[2]))]
        is_checked = self.inputs.table is not None or self.inputs.variables is not None
        # Without a sample, `FocalityMulti-Focal` and `BMI kg/m2` are names, not arithmetic.
        if re.search(r"[\^*]", piece) or (is_checked and re.search(r"[-+/<>=]", piece)):
            with suppress(InputError):
                value = expression_of(fitted_syntax(piece))
                if not is_checked or all(name in self.inputs for name in input_names(value)):
                    return [_reading(value, UNCHECKED)]
            return []
        return [] if is_checked else [self._unchecked_column(piece.strip())]

    def _unchecked_column(self, name: str) -> Reading:
        if _NOT_A_TERM.fullmatch(name):
            raise InputError(
                f"this looks like a statistic of the fit, not a term. Remove it, or give {option('data', 'FILE')}."
            )
        if name.endswith(".L") and f"{name[:-2]}.Q" in self._alone:
            levels = option("levels", {name[:-2]: ["A", "B", "C"]})
            raise InputError(f"this is a contrast of an ordered factor. Give its levels: {levels}.")
        return _reading(Column(name), UNCHECKED)

    def _call(self, piece: str, end: int) -> list[Reading]:
        tree, suffix = fitted_syntax(piece[:end]), piece[end:]
        if power := raw_power(tree, suffix):
            return [_reading(power)]
        head = head_of(tree)
        if isinstance(head, Head):
            if not suffix:
                raise InputError("this factor has a single coefficient, and no level. Add the level to the name.")
            return list(self._levels_of(head, suffix))
        if truth := re.fullmatch(r"(TRUE|FALSE)|\[(?:T\.)?(True|False)\]", suffix):
            return [_reading(_indicator(head, truth[1] or truth[2]))]
        if ":" in suffix:
            return []
        return [_reading(expression_of(fitted_syntax(piece)) if suffix else head)]


def require_short(name: str) -> None:
    if len(name) > MAX_NAME_LENGTH or name.count(":") > MAX_COLONS:
        raise InputError(f"a name may have at most {MAX_NAME_LENGTH:,} characters and {MAX_COLONS} colons.")


def ask_which(name: str, *readings: Sequence[Part]) -> None:
    answers = {f"for {words}": {"terms": {name: spelling}} for words, spelling in map(_described, readings)}
    ask(f"The name {name!r} is ambiguous.", answers)


def _described(parts: Sequence[Part]) -> tuple[str, str]:
    """The reading in words, and as a name that has no other."""
    words, spellings = [], []
    for part in parts:
        name = short_label(part.head.axis if isinstance(part, Pick) else part)
        quoted = f"`{name}`" if isinstance(part, Column) else name
        words.append(f"level {part.label!r} of {name!r}" if isinstance(part, Pick) else f"the column {name!r}")
        spellings.append(f"factor({name_text(name)}){part.label}" if isinstance(part, Pick) else quoted)
    return " times ".join(words), ":".join(spellings)


def _reading(part: Part, doubt: int = CERTAIN) -> Reading:
    return Reading(doubt, (part,))


def _colon_doubt(label: str) -> int:
    return UNSAMPLED + LAST_RESORT * label.count(":")


def _could_be_level(label: str, head: Head, known: KnownLevels) -> bool:
    """Whether a label that is not among the known levels may be one that a small sample missed."""
    if known.is_stated or level_of(label, known.kind) is None or (":" in label and not known.has_colons):
        return head.is_declared and ":" not in label
    return head.is_declared or label[0] not in "_. "


def _indicator(test: Expr, truth: str) -> Expr:
    return test if truth.lower() == "true" else call("not", test)
