"""Where each input of a model or calculation may lie, and values of the right type from there."""

from sqlgen.reference.scores import is_scored
from sqlgen.reference.spans.inference import OTHER_LEVEL, spans_of
from sqlgen.reference.spans.span import Span, draw

__all__ = ["OTHER_LEVEL", "Span", "draw", "is_scored", "spans_of"]
