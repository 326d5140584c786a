"""The proof that a model arrived intact: its SQL, run by an engine, against the reference scorer."""

from sqlgen.checking.emitting import emit_check
from sqlgen.checking.report import Report
from sqlgen.checking.running import check

__all__ = ["Report", "check", "emit_check"]
