"""Whether a weight is already in a score, and so must not multiply it again."""

from dataclasses import replace

from sqlgen.model import Calculation, Outputs, Scored, input_names
from sqlgen.model.values import read_inputs


def is_exposure(calculation: Calculation, output: str, column: str | None) -> bool:
    """Whether the output comes from a model whose offset reads this column."""
    value_name, part, _ = Outputs().columns(calculation)[output]
    if column is None or part != "prediction":
        return False
    own = calculation if calculation.lone else replace(calculation, outputs=(value_name,))
    return any(
        source.column.casefold() == column.casefold() and source.name in input_names(value.model.offset)
        for value in own.needed.values()
        if isinstance(value, Scored) and value.model.offset
        for source in read_inputs(value)
    )
