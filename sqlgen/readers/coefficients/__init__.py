"""From named numbers to a model: the steps that tables, pasted text, listings, workbooks and draws share.

Each of those readers gives `Estimates`, and `building` makes a model of them: `scale`, `intercepts` and `offsets`
settle what the numbers are, `columns` what each multiplies, and `digits` and `deviance` how far they can be trusted.
`tables` reads a plain table, with `long_form`, `headings` and `other_columns`. `levels` and `bands` read its labels.
"""

from sqlgen.readers.coefficients.building import build
from sqlgen.readers.coefficients.estimates import Estimate, Estimates
from sqlgen.readers.coefficients.tables import table_estimates

__all__ = ["Estimate", "Estimates", "build", "table_estimates"]
