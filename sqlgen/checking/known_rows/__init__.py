"""A check that needs no Python, for `check --emit` and dbt's data test.

`witnesses` chooses the rows, `listing` writes them as SQL, `checksums` adds up their outputs, and `query` joins those.
"""

from sqlgen.checking.known_rows.query import KnownRows

__all__ = ["KnownRows"]
