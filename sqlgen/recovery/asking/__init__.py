"""Asking a function or SQL for answers.

`questioning` asks until a model fits, `confirmation` spends the rest of the budget trying to break it, and
`revision` adds what explains a disagreement.
"""
