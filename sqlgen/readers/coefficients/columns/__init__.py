"""All of a source's names to design columns, and the inputs that they read.

`names` splits each name into parts, with `heads` for the calls in it; `listed` does so where the levels stand apart.
Then, factor by factor, `labels` finds the level or contrast that each label stands for, and `coding` finds the
reference level and each column's weights.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise

from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.model import Bands, Categorical, Column, Expr, Factor, Input, IsIn, Keyed, input_names, walk
from sqlgen.model.glm import require_few_terms
from sqlgen.readers.coefficients.calls import CODINGS
from sqlgen.readers.coefficients.columns.coding import CodedFactor
from sqlgen.readers.coefficients.columns.labels import Use
from sqlgen.readers.coefficients.columns.listed import ListedReader
from sqlgen.readers.coefficients.columns.names import NameReader, Part, Pick, ask_which
from sqlgen.readers.coefficients.estimates import Estimate, Estimates
from sqlgen.readers.coefficients.sample import Inputs
from sqlgen.readers.core.assembly import Coded, DesignColumn
from sqlgen.readers.core.options import ImportOptions

notes = logging.getLogger("sqlgen")

_SHARED_START = re.compile(r"([A-Za-z]{3,})[A-Za-z]+ \1[A-Za-z]+$")

Names = Sequence[Sequence[Part]]  # for each coefficient, the parts of its name


def design_columns(
    estimates: Estimates, inputs: Inputs, offset: Expr | None, options: ImportOptions
) -> tuple[list[DesignColumn], list[Input]]:
    inputs.stated = {name: list(labels) for name, labels in estimates.levels.items()} | inputs.stated
    names = _read_names(estimates, inputs)
    factors: dict[Keyed, CodedFactor] = {}
    codings = {**estimates.contrasts, **_stated_codings(options.contrasts, estimates.contrasts)}
    for axis, uses in _uses(names, estimates).items():
        coding = codings.get(axis.name) if isinstance(axis, Categorical) else None
        factors[axis] = CodedFactor(uses, inputs, coding, estimates)
    weights = {axis: iter(factor.weights()) for axis, factor in factors.items()}

    def coded(pick: Pick) -> Coded:
        axis = pick.head.axis
        return Coded(axis, next(weights[axis]) if pick.keys is None else dict.fromkeys(pick.keys, 1.0))

    columns: list[DesignColumn] = [[coded(p) if isinstance(p, Pick) else p for p in parts] for parts in names]
    _require_distinct(columns, estimates.rows)
    sources = {
        axis.name: factor.source(inputs.column(axis.name) or "")
        for axis, factor in factors.items()
        if isinstance(axis, Categorical)
    }
    used = dict.fromkeys([*(_factor(part) for parts in names for part in parts), *([offset] if offset else [])])
    banded = set(input_names(*(factor for factor in used if isinstance(factor, Bands))))
    for keyword, known in (("levels", sources.keys()), ("contrasts", sources.keys()), ("closed", banded)):
        for name in getattr(options, keyword).keys() - known:
            kind = "band" if keyword == "closed" else "level"
            raise InputError(f"{option(keyword, name)}: no coefficient is a {kind} of it.{did_you_mean(name, known)}")
    _require_variables(estimates, set(input_names(*used)))
    _note_unchecked(names, inputs, estimates)
    return columns, list((_plain_inputs(list(used), inputs) | sources).values())


def _factor(part: Part) -> Factor:
    return part.head.axis if isinstance(part, Pick) else part


def _label(row: Estimate) -> str:
    return repr(row.name[:200]) + ("" if row.level is None else f", level {row.level[:200]!r}")


def _read_names(estimates: Estimates, inputs: Inputs) -> Names:
    reader, rows = NameReader(inputs, estimates), estimates.rows
    listed = ListedReader(reader, estimates)
    names, terms = [], set()
    for row in rows:
        try:
            names.append(reader.read(row.name) if row.parts is None and row.level is None else listed.read(row))
            if (term := frozenset(map(_factor, names[-1]))) not in terms and not all(map(input_names, term)):
                raise InputError("a factor of this term reads no input. Put a constant in the coefficient.")
        except InputError as error:  # `located` would take a tenth of a long table's time
            raise InputError(f"{_label(row)}: {error}") from None
        terms.add(term)
        require_few_terms(len(terms) - 1)  # less the intercept
    # A column `grade2` is taken for itself only while nothing else shows that `grade` has levels.
    axes = {part.head.axis for parts in names for part in parts if isinstance(part, Pick)}
    for row, parts in zip(rows, names, strict=True):
        if axes and row.level is None and parts == (Column(row.name),):
            for pick in reader.rival(row.name):
                if pick.head.axis in axes:
                    ask_which(row.name, parts, [pick])
    return names


def _stated_codings(stated: Mapping[str, str], shown: Mapping[str, str]) -> dict[str, str]:
    codings = {}
    for name, text in stated.items():
        if (coding := CODINGS.get(text.lower().removeprefix("contr."))) is None:
            raise InputError(
                f"{option('contrasts', name)}: unknown coding {text!r}. Choose from sum, helmert, treatment."
            )
        if shown.get(name, coding) not in (coding, "unknown"):
            raise InputError(
                f"{option('contrasts', name)}: {text!r} contradicts the source's {shown[name]}. Leave it out."
            )
        codings[name] = coding
    return codings


def _uses(names: Names, estimates: Estimates) -> dict[Keyed, list[Use]]:
    """Each factor's uses. Without an intercept or cutpoints, the first factor has every level and stands in for it."""
    terms = [frozenset(map(_factor, parts)) for parts in names]
    present = {term: position for position, term in reversed(list(enumerate(terms)))}
    first = next((term for term, parts in zip(terms, names, strict=True) if _is_main_effect(parts)), None)
    having: dict[Factor, list[frozenset[Factor]]] = {}
    for term in present:
        for factor in term:
            having.setdefault(factor, []).append(term)

    @cache
    def has_margin(term: frozenset[Factor], axis: Keyed) -> bool:
        """R takes the rest of a term to be in the model if any earlier term holds it, as a:b does the a of a:g."""
        if (margin := term - {axis}) in present or not margin:
            return margin in present or term != first or bool(estimates.cutpoints)
        return any(
            margin < other and present[other] < present[term] for other in min((having[f] for f in margin), key=len)
        )

    uses: dict[Keyed, list[Use]] = {}
    for position, (parts, term, row) in enumerate(zip(names, terms, estimates.rows, strict=True)):
        is_zero = row.value == 0 and not (estimates.is_printed and row.rounding)  # 0.000 may be merely small
        for part in parts:
            if isinstance(part, Pick) and part.keys is None:
                use = Use(part, position, len(parts) == 1, has_margin(term, part.head.axis), is_zero)
                uses.setdefault(part.head.axis, []).append(use)
    return uses


def _is_main_effect(parts: Sequence[Part]) -> bool:
    """A factor alone, or a test such as I(x > 3)FALSE, which R codes as one."""
    return len(parts) == 1 and (isinstance(parts[0], Pick) or getattr(parts[0], "function", "") == "not")


def _require_distinct(columns: Sequence[DesignColumn], rows: Sequence[Estimate]) -> None:
    seen: dict[object, Estimate] = {}
    for column, row in zip(columns, rows, strict=True):
        parts = [(part.axis, tuple(part.weights.items())) if isinstance(part, Coded) else part for part in column]
        key = (row.outcome, len(parts), frozenset(parts))
        if key in seen:
            raise InputError(
                f"{_label(row)} is a duplicate of {_label(seen[key])}. Keep one row for each term of one model. "
                "If another column tells the rows apart by level, call it `level`."
            )
        seen[key] = row


def _require_variables(estimates: Estimates, used: set[str]) -> None:
    if absent := sorted((estimates.variables or set()) - used):
        raise InputError(f"the formula has {listing(absent)}, but no coefficient does. Paste the whole output.")


def _plain_inputs(factors: Sequence[Factor], inputs: Inputs) -> dict[str, Input]:
    """The inputs as numbers, booleans, or text that is only compared."""
    nodes = [node for factor in factors for node in walk(factor)]
    compared = {node.name for node in nodes if isinstance(node, IsIn)}
    numeric = {node.name for node in nodes if isinstance(node, Column)}
    sources = {}
    for name in input_names(*factors):
        inputs.require(name)
        kind = "text" if name in compared else inputs.kind(name) or "number"
        if kind == "text" and name in numeric:
            raise InputError(
                f"{name!r} is used as a number, but it holds text. Correct the sample, or say which level the "
                f"coefficient belongs to, with {option('terms', {name: f'{name}[LEVEL]'})}."
            )
        # Whole numbers in a sample do not make a measurement an integer.
        sources[name] = Input(name, "number" if kind == "integer" else kind, inputs.column(name) or "")
    return sources


def _note_unchecked(names: Names, inputs: Inputs, estimates: Estimates) -> None:
    plain = [parts[0].name for parts in names if len(parts) == 1 and isinstance(parts[0], Column)]
    if not plain or inputs.table is not None or inputs.variables is not None or estimates.unseen_adds_zero:
        return
    notes.info("With no %s, these are read as numeric columns: %s.", option("data"), listing(plain, 6))
    # Neighbours that start with the same word and go on in letters, as sexfemale and sexmale do.
    if pair := next((pair for pair in pairwise(plain) if _SHARED_START.match(" ".join(pair))), None):
        notes.warning("If %r and %r are levels of one input, give %s or %s.", *pair, option("data"), option("levels"))
