"""Rating workbooks as insurers keep them, and sqlgen's own `manual`, which needs no guesswork.

`workbooks` puts one together: `blocks` finds its tables, and `factors` reads each, with `keys` for the levels,
`naming` for the inputs and `values` for the numbers. `wording` holds what their headings are called.
"""
