"""The rating manual: `pages` lays a spec out as sheets, and `workbook` writes them for Excel."""

from sqlgen.review.manual.pages import write_manual

__all__ = ["write_manual"]
