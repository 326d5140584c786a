"""The Jinja templates, which arrange finished fragments into statements and scripts, and SQL as Jinja."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path

import jinja2

_JINJA_OR_VERBATIM = re.compile("\0<(.*?)\0>|\\{[{%#]", re.DOTALL)


def data_folder(name: str) -> Path:
    """`templates` or `dialects`, wherever the installer put it."""
    return Path(next(iter(import_module(f"sqlgen_data.{name}").__path__)))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(data_folder("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    # Jinja's own `indent` also breaks lines at form feeds and Unicode separators, which a name may hold.
    environment.filters["indent"] = lambda text, width: text.replace("\n", "\n" + " " * width)
    return environment


def render(template: str, /, **values: object) -> str:
    """Render a file of `templates`, named with its extension."""
    return _environment().get_template(template).render(values)


def verbatim(jinja: str) -> str:
    """Mark text, such as a dbt ref(), that `as_jinja` must leave alone."""
    return f"\0<{jinja}\0>"


def as_jinja(sql: str) -> str:
    """SQL as a Jinja template that renders back to it, whatever its levels hold, apart from `verbatim` parts."""
    return _JINJA_OR_VERBATIM.sub(lambda found: found[1] or f"{{{{ '{found[0]}' }}}}", sql)
