"""Rating workbooks as insurers keep them, and sqlgen's own `manual`, which needs no guesswork.

`workbooks` puts one together: `blocks` finds its tables, and `factors` reads each, with `keys` for the levels and
`naming` for the inputs. `wording` holds what their headings are called.
"""
