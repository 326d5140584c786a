from sqlgen.reference.edge_rows import columns_behind
from sqlgen.reference.rows import values_of

__all__ = ["columns_behind", "values_of"]
