"""The XML of a PMML file, and the text of its attributes and arrays."""

import math
import re
from io import StringIO
from typing import NoReturn
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from sqlgen.errors import InputError, listing
from sqlgen.model import ColumnType, level_of

MAX_NESTING = 100

_TYPES: dict[str, ColumnType] = {
    "string": "text",
    "double": "number",
    "float": "number",
    "integer": "integer",
    "boolean": "boolean",
}
_ARRAY_ITEM = re.compile(r'"((?:\\"|[^"])*)"|(\S+)')


def parse_xml(text: str) -> Element:
    """The root, with namespaces dropped, since each version of PMML has its own."""
    depth = 0
    element: Element
    try:
        for event, element in iterparse(StringIO(text.lstrip()), ("start", "end")):
            depth += 1 if event == "start" else -1
            element.tag = element.tag.rpartition("}")[2]
            if depth > MAX_NESTING:
                raise InputError(f"the XML nests deeper than the limit of {MAX_NESTING}.")
    except ParseError as error:
        raise InputError(f"this is not well-formed XML ({error}). Export the model again.") from None
    except DefusedXmlException:
        raise InputError("it declares XML entities, which PMML does not use. Remove the DOCTYPE.") from None
    if element.tag != "PMML":
        raise InputError(f"the root element is <{element.tag}>, so this is not PMML.")
    return element


def refuse(what: str, remedy: str = "Export the model without it.") -> NoReturn:
    raise InputError(f"{what} is not supported. {remedy}")


def children(element: Element) -> list[Element]:
    return [child for child in element if child.tag != "Extension"]


def attribute(element: Element, name: str) -> str:
    if name not in element.attrib:
        raise InputError(f"a <{element.tag}> lacks its {name}. Export the model again.")
    return element.attrib[name]


def choice(element: Element, name: str, options: tuple[str, ...]) -> str:
    """An attribute that is one of `options`, the first by default."""
    value = element.get(name, options[0])
    if value not in options:
        refuse(f'{element.tag} {name}="{value}"', f"sqlgen reads {listing(options)}.")
    return value


def required_choice(element: Element, name: str, options: tuple[str, ...]) -> str:
    attribute(element, name)
    return choice(element, name, options)


def number(element: Element, name: str, default: float | None = None) -> float:
    """A numeric attribute. It may be infinite only where its default is."""
    if default is not None and name not in element.attrib:
        return default
    text = attribute(element, name).strip()
    value = level_of(text, "number")
    if math.isinf(default or 0) and text.lower().lstrip("+-") in ("inf", "infinity"):
        return float(text)
    if not isinstance(value, float) or math.isinf(value):
        raise InputError(f'{element.tag} {name}="{element.get(name)}" is not a finite number. Refit or correct it.')
    return value


def type_of(element: Element) -> ColumnType:
    return _TYPES[choice(element, "dataType", tuple(_TYPES))]


def array(element: Element) -> list[str]:
    return [bare or quoted.replace('\\"', '"') for quoted, bare in _ARRAY_ITEM.findall(element.text or "")]
