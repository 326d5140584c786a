"""YAML or JSON text to nested dicts and lists.

An unquoted YAML scalar stays text, marked `Plain`, until its place in the spec says what it is. That is how
the levels `NO`, `007` and `null` survive, and how `1e-5` is a number.
"""

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import yaml

from sqlgen.errors import InputError
from sqlgen.model.glm import require_few_terms
from sqlgen.model.syntax import COMMA_REMEDY

MAX_NODES = 5_000_000
MAX_NESTING = 40
CHARACTERS_PER_NODE = 64  # long text counts as many values, or its aliases would be free
TERM_SECTIONS = ("coefficients", "relativities")
#: A word processor's quotes, which YAML would keep as part of a level.
CURLY_QUOTED = re.compile("[“„‘].*[”“’]$")

_TOO_DEEP = f"nests deeper than the limit of {MAX_NESTING}."
_USUAL_REMEDY = (
    "Indent with spaces, put a space after each colon, and put quotes around a term or level that starts with "
    f"punctuation. {COMMA_REMEDY}"
)


class Plain(str):
    """A scalar that was typed without quotes."""

    __slots__ = ()


def parse_document(text: str, *, is_json: bool = False) -> object:
    try:
        if is_json:
            return json.loads(text, object_pairs_hook=_unique_keys)
        return _Builder(text).document()
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: not valid JSON: {error.msg}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = _USUAL_REMEDY if "\N{NO-BREAK SPACE}" not in text else "Replace its no-break spaces with plain ones."
        raise InputError(f"line {line}: not valid YAML: {error.problem}. {remedy}") from None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except InputError:
        raise
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"not a spec that can be read: {str(error).splitlines()[0]}.") from None


def _duplicate(key: str) -> str:
    return f"{key!r} is a duplicate: it appears twice in one mapping. Keep one."


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        ((repeated, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(_duplicate(repeated))
    return mapping


class _Builder:
    """Builds from the parser's events, counting nodes as aliases expand them."""

    def __init__(self, text: str) -> None:
        self.next_event: Callable[[], Any] = yaml.CBaseLoader(text).get_event
        self.anchors: dict[str, tuple[object, int]] = {}
        self.nodes = 0

    def document(self) -> object:
        starts = (event for event in iter(self.next_event, None) if isinstance(event, yaml.DocumentStartEvent))
        documents = [self.node(self.next_event(), ()) for _ in starts]
        documents = [document for document in documents if document != ""]
        if len(documents) != 1:
            raise InputError(f"holds {len(documents)} YAML documents. A spec is one, with `link` and `coefficients`.")
        return documents[0]

    def node(self, event: Any, path: tuple[str, ...]) -> object:
        """`path` has the key of each collection around it; that of a list is empty."""
        before = self.nodes
        self.nodes += 1
        value: object
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _at(event, f"*{event.anchor} names no earlier anchor. Put quotes around text that starts with *.")
            value, size = self.anchors[event.anchor]
            self.nodes += size
        elif event.tag not in (None, "tag:yaml.org,2002:str"):
            raise _at(event, f"the YAML tag {event.tag!r} is not allowed. Put quotes around text that starts with !.")
        elif isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else Plain(event.value)
            self.nodes += len(event.value) // CHARACTERS_PER_NODE
            if not event.value.isascii() and isinstance(value, Plain) and CURLY_QUOTED.match(value):
                raise _at(event, f"{value[:80]} has curly quotes. Replace them with straight ones.")
        elif len(path) >= MAX_NESTING:
            raise _at(event, _TOO_DEEP)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(path)
        else:
            value = self.mapping(path)
        if self.nodes > MAX_NODES:
            raise _at(event, f"the spec, with its aliases expanded, passes the limit of {MAX_NODES:,} values.")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self.anchors[event.anchor] = (value, self.nodes - before)
        return value

    def sequence(self, path: tuple[str, ...]) -> list[object]:
        items = []
        while not isinstance(event := self.next_event(), yaml.SequenceEndEvent):
            items.append(self.node(event, (*path, "")))
        return items

    def mapping(self, path: tuple[str, ...]) -> dict[str, object]:
        mapping: dict[str, object] = {}
        holds_terms = bool(path) and path[-1] in TERM_SECTIONS and not any(key in TERM_SECTIONS for key in path[:-1])
        while not isinstance(event := self.next_event(), yaml.MappingEndEvent):
            key = self.node(event, (*path, ""))
            if not isinstance(key, str):
                raise _at(event, "a key must be text. Put quotes around one that starts with [ or {. " + COMMA_REMEDY)
            if key in mapping:
                raise _at(event, _duplicate(key))
            mapping[key] = self.node(self.next_event(), (*path, key))
            if holds_terms:  # which spares parsing the rest
                require_few_terms(len(mapping))
        return mapping


def _at(event: Any, problem: str) -> InputError:
    return InputError(f"line {event.start_mark.line + 1}: {problem}")
