"""PMML: regressions, scorecards, and chains or selections of them, with their derived fields and rules."""

import logging
from dataclasses import replace
from xml.etree.ElementTree import Element

from sqlgen.errors import InputError, listing, located, option
from sqlgen.model import Input, Model, Spec, as_calculation, input_names, parse_expression
from sqlgen.readers.core.contract import Imported
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.source import Source
from sqlgen.readers.core.symbolic.nodes import NULL, ZERO, within_limits
from sqlgen.readers.core.symbolic.specs import lone_model, spec_of
from sqlgen.readers.pmml.document import children, parse_xml
from sqlgen.readers.pmml.equations import Outcome
from sqlgen.readers.pmml.models import read_model
from sqlgen.readers.pmml.r_exporter import ask_for_lost_offset, require_no_lost_terms
from sqlgen.readers.pmml.results import Result, with_final_output
from sqlgen.readers.pmml.scope import Document, Scope

_NOT_MODELS = ("Header", "MiningBuildTask", "DataDictionary", "TransformationDictionary")

log = logging.getLogger("sqlgen")


def read(source: Source, options: ImportOptions) -> Imported:
    text, sample = source.text, Sample(options)
    with located(source.name), within_limits():
        document = Document(parse_xml(text), sample)
        element = _model_element(document.root)
        scope = Scope(document, element)
        outcome = Outcome(element, scope)
        result = read_model(element, scope, outcome)
        require_no_lost_terms(document.root, element, scope)
        result = with_final_output(result, element, scope, outcome)
        spec = _spec(source.stem, result, document, is_chain=len(element.findall(".//Segment")) > 1)
        spec = _with_offset(spec, result, scope, options)
    _note_meaning(spec, result, document)
    return Imported(spec)


def _model_element(root: Element) -> Element:
    models = [child for child in children(root) if child.tag not in _NOT_MODELS]
    scorable = [model for model in models if model.get("isScorable") not in ("false", "0")]
    if len(scorable) != 1:
        raise InputError(f"it holds {len(scorable)} models that can be scored. Export exactly one.")
    return scorable[0]


def _spec(name: str, result: Result, document: Document, *, is_chain: bool) -> Spec:
    """One model with its classes and family, if the result is no more than that."""
    outputs = result.outputs()
    if NULL in outputs.values():
        raise InputError("a predictor is missing in every row, so the model has no score.")
    if (plain := result.plain) and not result.extras and not is_chain:
        model = lone_model(name, plain.etas, plain.response, document.columns, plain.offset, stated_family=plain.family)
        if model:
            return model
    main = "prediction" if "prediction" in outputs else None
    return spec_of(name, outputs, document.columns, document.names, main)[0]


def _with_offset(spec: Spec, result: Result, scope: Scope, options: ImportOptions) -> Spec:
    if not options.offset:
        if not options.no_offset and (not result.plain or result.plain.offset is ZERO):
            ask_for_lost_offset(scope)
        return spec
    if not isinstance(spec, Model) or not result.plain or result.plain.offset is not ZERO:
        raise InputError(f"{option('offset')} adds one to a lone model that has none, which this is not. Leave it out.")
    offset = parse_expression(options.offset, scope.described)
    inputs = {name: spec.inputs.get(name) or Input(name) for name in input_names(*spec.factors, offset)}
    return replace(spec, offset=offset, inputs=inputs)


def _note_meaning(spec: Spec, result: Result, document: Document) -> None:
    """Say what the file implies that a reader of its coefficients would not expect."""
    if len(result.chances) == 2:
        log.info("`prediction` is the probability of %r.", list(result.chances)[-1])
    sources = [source for value in as_calculation(spec).values.values() for source in value.inputs.values()]
    notes = {
        "As the file declares, a value outside the stated range gives NULL in %s. See `valid` in the spec.": [
            source.column for source in sources if source.valid
        ],
        "As the file implies, a NULL or an unknown level still has a score in %s. See `inputs` in the spec.": [
            source.column for source in sources if source.levels and (source.missing, source.unseen) != (None, None)
        ],
    }
    for note, names in notes.items():
        if names:
            log.info(note, listing(dict.fromkeys(names)))
    document.spellings.note()
