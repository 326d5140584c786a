"""Where the same text means different things in different dialects, beyond what sqlglot's trees record."""

from typing import NamedTuple


class Habits(NamedTuple):
    #: The row of FUNCTIONS by which a double becomes an integer in a CAST. A decimal is never rounded to even.
    integer_cast: str = "round"
    #: And by which ROUND rounds one.
    rounding: str = "round"
    #: The decimal places of a DECIMAL that states none; None keeps them all.
    bare_scale: int | None = 0
    #: 1.5 is a double, and not a decimal.
    has_double_literals: bool = False
    #: FLOAT and REAL are doubles.
    has_one_float: bool = False
    #: A quotient of decimals or integers keeps only some decimal places.
    rounds_quotients: bool = False
    #: A select list may use the names that it has given already.
    reads_own_aliases: bool = False
    #: By default 'North ' equals 'north'.
    ignores_case: bool = False
    first_index: int = 1  # of an array
    #: A CAST to CHAR(n) or VARCHAR(n) cuts longer text short.
    cuts_text: bool = False
    #: And so does one to a CHAR that states no length, to this many characters.
    bare_length: int | None = None


_SPARK = Habits("trunc", rounds_quotients=True, reads_own_aliases=True, first_index=0)

HABITS = {
    "bigquery": Habits(bare_scale=9, has_double_literals=True, first_index=0),
    "clickhouse": Habits("trunc", "round_even", has_double_literals=True, reads_own_aliases=True),
    "databricks": _SPARK,
    "duckdb": Habits("round_even", bare_scale=3, reads_own_aliases=True),
    "mysql": Habits("round_even", "round_even", rounds_quotients=True, ignores_case=True, cuts_text=True),
    "postgres": Habits("round_even", "round_even", bare_scale=None, cuts_text=True, bare_length=1),
    "redshift": Habits("round_even", rounds_quotients=True, reads_own_aliases=True, cuts_text=True, bare_length=1),
    "snowflake": Habits(has_one_float=True, rounds_quotients=True, reads_own_aliases=True, first_index=0),
    "spark": _SPARK,
    "sqlite": Habits("trunc", bare_scale=None, has_double_literals=True, has_one_float=True),
    "trino": Habits(rounds_quotients=True, cuts_text=True, bare_length=1),
    "tsql": Habits(
        "trunc", has_one_float=True, rounds_quotients=True, ignores_case=True, cuts_text=True, bare_length=30
    ),
}
