"""The table of readers. A reader is a module with `read(source, options) -> Imported`, imported only when needed."""

import re
from collections.abc import Callable, Mapping
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple

from sqlgen.errors import InputError, located
from sqlgen.model import Spec
from sqlgen.model.glm import MAX_TERMS, require_few_terms
from sqlgen.readers.core.contract import Imported
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.source import Source
from sqlgen.spec import is_spec
from sqlgen.spec.opening import SPEC_LINE

Test = Callable[[Source, ImportOptions], bool]

_PICKLES = (".pkl", ".pickle", ".joblib", ".sav")
#: R and pandas leave the heading of their row names empty.
_TERMS_HEADER = re.compile(r'(?i)"?(?:terms?|variable|feature|name|parameter|predictor|)"?[,;\t]')
_TERM_ROW = re.compile(r'(?m)^"?([A-Za-z_][\w.]*)"?[,;\t]"?[-+]?[\d.]')
_NAMES = "levels contrasts terms respell"
_TABLES = f"{_NAMES} odds_ratios intercept base_rate column drop closed standardized rounded"


class Reader(NamedTuple):
    kind: str  # as a message calls such a source
    module: str
    #: The options that it takes, besides those that go with any source.
    options: str
    #: Tells its sources without importing it; if None, the module's own `recognises(source)` does.
    test: Test | None = None

    def read(self, source: Source, options: ImportOptions) -> Imported:
        imported: Imported = self._imported().read(source, options)
        return imported

    def takes(self, source: Source, options: ImportOptions) -> bool:
        return self.test(source, options) if self.test else bool(self._imported().recognises(source))

    def _imported(self) -> Any:
        return import_module(f"sqlgen.readers.{self.module}")


def _made_by(package: str) -> Test:
    return lambda source, _: package in source.packages


def _keys(source: Source) -> Mapping[Any, Any]:
    return source.document if isinstance(source.document, Mapping) else {}


def _is_r_fit(source: Source, _: ImportOptions) -> bool:
    return source.suffix in (".rds", ".rdata", ".rda") or "sqlgen_r_export" in _keys(source)


def _is_pmml(source: Source, _: ImportOptions) -> bool:
    return source.suffix in (".pmml", ".xml") or bool(re.match(r"\s*<(?:\?xml|PMML)", source.text))


def _is_spec(source: Source, options: ImportOptions) -> bool:
    if isinstance(source.value, Spec) or source.suffix in (".yaml", ".yml"):
        return True
    if not isinstance(source.document, Mapping):
        return not source.is_json and bool(SPEC_LINE.search(source.text)) and source.suffix not in (".csv", ".tsv")
    # Only a link, or predictions to find it from, mark a mapping that has none as plain coefficients.
    if options.link is None and options.expect is None:
        return not source.is_file or is_spec(source.document)
    return is_spec({key: value for key, value in source.document.items() if key != "coefficients"})


#: The first that takes a source reads it.
READERS = (
    Reader(
        "draws",
        "draws",
        f"{_NAMES} draws drop names intercept standardized sheet",
        lambda _, options: options.draws,
    ),
    Reader("a glum fit", "python.glum", "levels names", _made_by("glum")),
    Reader("a lifelines fit", "python.lifelines", "levels times", _made_by("lifelines")),
    Reader("an Explainable Boosting fit", "python.interpret", "levels names", _made_by("interpret")),
    Reader("an optbinning fit", "python.optbinning", "levels names", _made_by("optbinning")),
    Reader("a statsmodels result", "statsmodels", f"{_NAMES} names covariance", _made_by("statsmodels")),
    Reader("a scikit-learn estimator", "sklearn", "levels names", _made_by("sklearn")),
    Reader(
        "SQL",
        "sql",
        "dialect column types levels",
        lambda source, options: source.suffix == ".sql" or bool(options.dialect),
    ),
    Reader("an R fit", "r", f"{_NAMES} names column penalty covariance times", _is_r_fit),
    Reader("PMML", "pmml", "levels", _is_pmml),
    Reader("a spec", "specs", "", _is_spec),
    Reader("a rating manual", "rating.manual", "drop"),
    Reader("a listing", "listings", _TABLES),
    Reader(
        "pasted text",
        "pasted",
        f"{_NAMES} odds_ratios intercept base_rate standardized rounded other_rows",
    ),
    Reader("a scorecard", "scorecards", _TABLES),
    Reader("a rating table", "rating.workbooks", _TABLES),
    Reader("BigQuery ML's weights", "bigquery_ml", "terms intercept column respell feature_info"),
    Reader("a coefficient table", "coefficients.tables", _TABLES, lambda *_: True),
)


def reader_for(source: Source, options: ImportOptions) -> Reader:
    if source.suffix in _PICKLES:
        raise InputError(
            f"{source.name}: sqlgen does not open pickles, because that runs whatever code they hold. Load it in "
            'Python, then call sqlgen.save(sqlgen.load(fitted), "model.yaml").'
        )
    if options.data is None and not options.levels:
        _refuse_too_many_terms(source)
    return next(reader for reader in READERS if reader.takes(source, options))


def _refuse_too_many_terms(source: Source) -> None:
    """With nothing to show levels, each plain name in a long table is a term. Counting takes far less than reading."""
    if source.suffix in (".csv", ".tsv", ".txt") and _TERMS_HEADER.match(source.text):
        with located(source.name):
            require_few_terms(len({found[1] for found in islice(_TERM_ROW.finditer(source.text), 2 * MAX_TERMS)}) - 1)
