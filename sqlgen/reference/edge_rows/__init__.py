"""Rows for a check that was given none. They are seeded, so a check, or a file made from one, repeats exactly."""

from sqlgen.reference.edge_rows.changes import Change
from sqlgen.reference.edge_rows.readings import columns_behind
from sqlgen.reference.edge_rows.tables import covering_rows, edge_changes, edge_rows, overlaid, scored_rows, usual_rows

__all__ = [
    "Change",
    "columns_behind",
    "covering_rows",
    "edge_changes",
    "edge_rows",
    "overlaid",
    "scored_rows",
    "usual_rows",
]
