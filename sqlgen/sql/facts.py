"""The sections of a dialect file, as types. dialects/_standard.toml explains each fact."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from sqlgen.model import ColumnType


@dataclass(frozen=True)
class Names:
    quotes: str
    quoting: str
    fold: Literal["lower", "upper", "keep"]
    fold_columns: bool
    case_sensitive: bool
    forbidden: str
    longest: int
    reserved: str
    whole_path: bool


@dataclass(frozen=True)
class Literals:
    exponent: bool
    number_format: str
    rounds_twice: bool
    double: str
    infinity: str
    true: str
    false: str
    date: str
    text: str
    awkward: str
    awkward_text: str


@dataclass(frozen=True)
class Columns:
    number: str
    promotes: Literal["", "numbers", "all"]
    holds_any_type: bool
    real: str
    as_shown: str
    nan_as_null: str
    finite: str
    screen: str
    is_true: str
    is_false: str
    text: str
    unpadded: str
    padded_level: str
    exact: str
    level: str
    level_suffix: str
    is_text: str
    parsed: str
    date: str
    days: str


@dataclass(frozen=True)
class Lookups:
    case_levels: int
    table: str
    row: str
    between_rows: str
    casts_each: bool
    packed_rows: int
    packed_table: str
    packed_field: str
    map: str
    map_entry: str
    map_levels: int
    bisected_levels: int
    subquery: str
    json: str
    case_bands: int
    case_cells: int
    element: str
    search: str
    list_part: str
    repeated: str
    repeated_often: str
    late_nan: str


@dataclass(frozen=True)
class Steps:
    lateral: str
    nests_ctes: bool
    fence: str
    fenced_column: str
    inlines: bool
    without: str
    same: str
    longest_sum: int
    paired_classes: int
    name_clash: Literal["replace", "restate", "join"]
    other_columns: str
    let: str
    let_column: str
    let_use: str
    let_one: str
    let_depth: int
    let_ctes: bool
    let_around_subqueries: bool
    typed_parameters: bool


@dataclass(frozen=True)
class Draws:
    at_slot: str
    vector: str
    vector_item: str
    dot_product: str
    gathered: str
    predictions: str
    count: str
    sum: str
    scaled_sum: str
    quantiles: str
    ranked: str


@dataclass(frozen=True)
class Overflows:
    raises: bool
    sum: str
    multiple: str
    product: str
    extreme_product: str
    quotient: str


@dataclass(frozen=True)
class Statements:
    view: str
    replace_view: str
    table: str
    replace_table: str
    table_once: str
    swap_view: str
    swap_table: str
    before_view: str
    needs_schema: bool
    require: str
    function: str
    or_replace: str
    parameter: str
    parameter_use: str
    sharing_function: str
    variable: str
    shadowed: str
    function_lets: int
    real_argument: str


@dataclass(frozen=True)
class Inserts:
    create: str
    types: Mapping[ColumnType, str]
    double: str
    rows: int
    bytes: int


@dataclass(frozen=True)
class Limits:
    statement_bytes: int
    script_bytes: int
    view_bytes: int
    function_bytes: int
    function_arguments: int
    columns: int
    case_depth: int
    inline_rows: int
