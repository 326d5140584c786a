"""A progress bar for long reads and writes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(description: str, *, hidden: bool = False) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share done, from 0 to 1. The bar appears only on a terminal."""
    if hidden or not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    # The spinner and the clock show that a step with no share to report is alive.
    columns = (SpinnerColumn(), *Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=1)
        yield lambda done: bar.update(task, completed=done)
