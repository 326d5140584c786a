"""A spec's document to a Model."""

from collections.abc import Mapping, Sequence

from sqlgen.errors import InputError, located
from sqlgen.model import (
    Covariance,
    Cumulative,
    Family,
    Level,
    Link,
    Mean,
    Model,
    Predictor,
    Response,
    Softmax,
    Vector,
    input_names,
    parse_expression,
)
from sqlgen.model.responses import LINKS, default_family
from sqlgen.spec import values
from sqlgen.spec.coefficients import draft_terms, finish_term, log_of, settle_inputs
from sqlgen.spec.inputs import Declared, declared_inputs, with_implied_policies, with_shared

VERSION = 2
FAMILY_PARAMETERS = ("dispersion", "theta", "variance_power")
_PREDICTOR_KEYS = ("intercept", "coefficients")
_TARIFF_KEYS = ("base_rate", "relativities")
KEYS = (
    *("version", "name", "description", "family", *FAMILY_PARAMETERS, "link", "classes", "threshold", "cutpoints"),
    *(*_PREDICTOR_KEYS, *_TARIFF_KEYS, "offset", "inputs", "covariance", "draws"),
)


def model_of(document: object, default_name: str = "model", shared: Declared | None = None) -> Model:
    """`shared` holds what a calculation states of its inputs. What the model states itself comes first."""
    check_version(document)
    spec = values.fields(document, "the spec", KEYS)
    if is_tariff := any(key in spec for key in _TARIFF_KEYS):
        spec = _as_log_model(spec)
    response = _response(spec)
    declared: Declared = declared_inputs(spec.get("inputs"))
    offset = None
    if _is_given(spec.get("offset")):
        offset_text = values.text(spec["offset"], "offset")
        with located("offset"):
            offset = parse_expression(offset_text, declared)
    sections = _predictor_sections(spec, response)
    key, names = "relativities" if is_tariff else "coefficients", {*declared, *(shared or ())}
    drafts = [draft_terms(section.get(key), at + key, names) for at, section in sections]
    every_draft = [draft for group in drafts for draft in group]
    if shared:
        read = input_names(*(factor for draft in every_draft for factor in draft.factors), *filter(None, [offset]))
        # Another list of levels would let one that has no coefficient pass as the reference.
        policies = {name: {k: v for k, v in entry.items() if k != "levels"} for name, entry in shared.items()}
        declared = with_shared(declared, policies, read)
    inputs = settle_inputs(every_draft, declared, offset)
    if values.number(spec.get("version", VERSION), "version") > 1:
        inputs = {name: with_implied_policies(source, declared.get(name, {})) for name, source in inputs.items()}
    predictors = tuple(
        Predictor(
            _number(section, "intercept", at), tuple(finish_term(draft, inputs, is_tariff=is_tariff) for draft in group)
        )
        for (at, section), group in zip(sections, drafts, strict=True)
    )
    return Model(
        name=values.text(spec.get("name", default_name), "name"),
        inputs=inputs,
        predictors=predictors,
        response=response,
        offset=offset,
        stated_family=_family(spec, response),
        description=values.text(spec["description"], "description") if spec.get("description") else "",
        covariance=_covariance(spec["covariance"]) if "covariance" in spec else None,
        draws=_vectors(spec.get("draws", {}), "draws"),
        is_tariff=is_tariff,
    )


def _as_log_model(spec: dict[str, object]) -> dict[str, object]:
    if mixed := [key for key in _PREDICTOR_KEYS if key in spec]:
        raise InputError(
            f"{mixed[0]}: a tariff has `base_rate` and `relativities` in its place. Use one pair or other."
        )
    if str(spec.get("link", "log")).lower() != "log":
        raise InputError(f"link: relativities multiply, so the link is log and not {spec['link']}. Remove it.")
    if "base_rate" not in spec:
        raise InputError("base_rate: missing. Add it, as 1 if the relativities alone are wanted.")
    return spec | {"link": "log", "intercept": log_of(values.number(spec["base_rate"], "base_rate"), "base_rate")}


def check_version(document: object) -> None:
    """Comes first, so that a newer spec is refused for its version and not for a key that it added."""
    if not isinstance(document, Mapping):
        raise InputError(
            "this is not a spec, which has `link:` and `coefficients:` lines. "
            "To make one from another kind of file, use `sqlgen import`."
        )
    stated = [value for key, value in document.items() if str(key).lower() == "version"]
    version = values.number(stated[0] if stated else VERSION, "version")
    if version not in range(1, VERSION + 1):
        raise InputError(f"version: this sqlgen reads versions 1 to {VERSION}, not {version:g}. Upgrade sqlgen.")


def _is_given(value: object) -> bool:
    """`key: null` leaves an optional value out, but a forgotten value goes on to be refused."""
    return value == "" or not values.is_null(value)


def _number(section: Mapping[str, object], key: str, at: str = "") -> float | None:
    return values.number(section[key], at + key) if _is_given(section.get(key)) else None


def _classes(raw: Sequence[object]) -> tuple[Level, ...]:
    kind = values.implied_type(raw)
    return tuple(values.level(label, kind, "classes") for label in raw)


def _response(spec: Mapping[str, object]) -> Response:
    if values.is_null(spec.get("link")):
        raise InputError(
            "link: missing, and a guessed link is a wrong score. Add `link: identity` for a linear model, "
            f"`link: logit` for a logistic one, or one of {', '.join(list(LINKS)[2:])}, softmax."
        )
    name = values.text(spec["link"], "link")
    if name.lower() == "softmax":
        if misplaced := [key for key in (*_PREDICTOR_KEYS, "threshold", "cutpoints") if key in spec]:
            raise InputError(f"{misplaced[0]}: a softmax model has only each class's own, under `classes`.")
        return Softmax(_classes([label for label, _ in _class_entries(spec.get("classes"))]))
    with located("link"):
        link = Link.parse(name)
    classes = _classes(values.sequence(spec.get("classes", ()), "classes"))
    if "cutpoints" not in spec:
        return Mean(link, classes, _number(spec, "threshold"))
    if "threshold" in spec:
        raise InputError("threshold: an ordinal model predicts its likeliest class. Remove the threshold.")
    cutpoints = values.sequence(spec["cutpoints"], "cutpoints")
    return Cumulative(link, classes, tuple(values.number(cutpoint, "cutpoints") for cutpoint in cutpoints))


def _class_entries(section: object) -> list[tuple[object, Mapping[str, object]]]:
    """A softmax's classes: a mapping by label, or a list whose entries each have a `class`."""
    if isinstance(section, list):
        entries = [values.fields(entry, "classes", ("class", *_PREDICTOR_KEYS)) for entry in section]
        return [(entry.get("class"), entry) for entry in entries]
    return [
        (label, {} if values.is_null(entry) else values.fields(entry, f"classes.{label}", _PREDICTOR_KEYS))
        for label, entry in values.mapping(section, "classes").items()
    ]


def _predictor_sections(spec: Mapping[str, object], response: Response) -> list[tuple[str, Mapping[str, object]]]:
    if not isinstance(response, Softmax):
        return [("", spec)]
    return [(f"classes.{label}.", entry) for label, entry in _class_entries(spec["classes"])]


def _family(spec: Mapping[str, object], response: Response) -> Family | None:
    if not any(key in spec for key in ("family", *FAMILY_PARAMETERS)):
        return None
    name = values.text(spec.get("family", default_family(response).name), "family")
    return Family(name, *(_number(spec, key) for key in FAMILY_PARAMETERS))


def _vectors(section: object, place: str) -> dict[str, Vector]:
    entries = values.mapping(section, place)
    return {str(name): values.unpacked(vector, f"{place}.{name}") for name, vector in entries.items()}


def _covariance(section: object) -> Covariance:
    entry = values.fields(section, "covariance", ("residual_df", "root"))
    residual_df = _number(entry, "residual_df", "covariance.")
    if residual_df is not None and residual_df <= 0:
        raise InputError(f"covariance.residual_df: {residual_df:g} must be above 0.")
    return Covariance(_vectors(entry.get("root"), "covariance.root"), residual_df)
