"""What follows for a value from the later values that read it."""

from collections.abc import Iterable

from sqlgen.model.calculation import Calculation
from sqlgen.model.expressions import Call
from sqlgen.model.factors import Factor, Keyed, input_names, walk
from sqlgen.model.functions import FUNCTIONS
from sqlgen.model.levels import Level
from sqlgen.model.values import Choice, Scored, Value

#: A later value, and the cases in which it reads this one. None means in every row.
Use = tuple[str, list[Level] | None]


def uses_of(calculation: Calculation) -> dict[str, list[Use]]:
    """By needed value. It counts in a row if it is an output, or if a use of it holds and that value counts."""
    uses: dict[str, list[Use]] = {name: [] for name in calculation.needed}
    for name, value in calculation.needed.items():
        always = _earlier(calculation, value, value.factors[:1] if isinstance(value, Choice) else value.factors)
        cases: dict[str, list[Level]] = {}
        for case, keys in value.branches.items() if isinstance(value, Choice) else ():
            for source in _earlier(calculation, value, [case]):
                cases.setdefault(source, []).extend(keys)
        for source in {**cases, **dict.fromkeys(always)}:
            uses[source].append((name, None if source in always else cases[source]))
    return uses


def stepped_values(calculation: Calculation) -> set[str]:
    """The formulas and choices that feed a band, a test or a rounding. They read a `real` as the decimal it shows."""
    stepped: set[str] = set()
    for name, value in reversed(list(calculation.needed.items())):
        nodes = (node for factor in value.factors for node in walk(factor))
        steps = (n for n in nodes if isinstance(n, Keyed) or (isinstance(n, Call) and FUNCTIONS[n.function].steps))
        if calculation.sources_of(name):
            read = _earlier(calculation, value, value.factors if name in stepped else steps)
            stepped.update(source for source in read if not isinstance(calculation.values[source], Scored))
    return stepped


def _earlier(calculation: Calculation, value: Value, factors: Iterable[Factor]) -> set[str]:
    if calculation.lone:
        return set()
    fixed = value.at if isinstance(value, Scored) else {}
    columns = (value.inputs[name].column for name in input_names(*factors) if name not in fixed)
    return {calculation.results[column].value for column in columns if column in calculation.results}
