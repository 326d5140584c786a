"""The one path by which every command reads and writes tables of data. docs/files.md gives the rules."""

from sqlgen.tabular.names import column_finder, find_columns
from sqlgen.tabular.prefetching import prefetched
from sqlgen.tabular.progress_bar import progress
from sqlgen.tabular.reading import Batch, known_levels, read_batches, read_table
from sqlgen.tabular.sheets import Grid, grid_of_text, read_grid, read_grids
from sqlgen.tabular.writing import write_csv

__all__ = [
    "Batch",
    "Grid",
    "column_finder",
    "find_columns",
    "grid_of_text",
    "known_levels",
    "prefetched",
    "progress",
    "read_batches",
    "read_grid",
    "read_grids",
    "read_table",
    "write_csv",
]
