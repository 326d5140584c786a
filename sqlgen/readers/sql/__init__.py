"""Scoring SQL that someone wrote by hand, read back into a spec and proved by running it.

`parsing` finds the one SELECT. `relations` follows its tables, and `expressions` and `functions` turn each column that
is needed into a graph of `core.symbolic`. `outputs` picks the scores, and `oracle` runs `trial_query` as their proof.
"""

import logging

from sqlgen.errors import InputError, located, option
from sqlgen.model import Calculation
from sqlgen.readers.core.contract import Imported
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.source import Source
from sqlgen.readers.core.symbolic.nodes import within_limits
from sqlgen.readers.core.symbolic.specs import spec_of
from sqlgen.readers.sql.oracle import oracle_for
from sqlgen.readers.sql.outputs import main_output, output_nodes
from sqlgen.readers.sql.parsing import scoring_query
from sqlgen.readers.sql.relations import Query
from sqlgen.sql.dialect import dialect_names, load_dialect

log = logging.getLogger("sqlgen")


def read(source: Source, options: ImportOptions) -> Imported:
    if not options.dialect:
        raise InputError(
            f"{source.name}: the same SQL can mean different things in different warehouses. "
            f"Name its own with {option('dialect')}: one of {', '.join(dialect_names())}."
        )
    text, dialect = source.text, load_dialect(options.dialect)
    with located(source.name), within_limits():
        return _read(source, Query(scoring_query(text, dialect.sqlglot), dialect, options), options)


def _read(source: Source, reader: Query, options: ImportOptions) -> Imported:
    nodes = output_nodes(reader, options.column)
    reader.remarks.log(source.name, nodes.values())
    reader.columns.spellings.note()
    inputs = reader.columns.inputs(nodes.values())
    main = main_output(nodes)
    spec, names = spec_of(source.stem, nodes, inputs, reader.trace.names, main)
    if isinstance(spec, Calculation):
        if options.offset:
            raise InputError(f"the query shows all that it computes. Leave out {option('offset')}.")
        for name, own in names.items():
            if own != name:
                log.info("The output %s is called %s, since an input has its name.", name, own)
        if len(spec.outputs) > len(nodes) > 1:
            log.info("`prediction` repeats %s. For another column, name it with %s.", main, option("column"))
    if reader.columns.has_questions:
        return Imported(spec)
    outputs = {own: (name, nodes[name]) for name, own in names.items()}
    return Imported(spec, oracle_for(spec, reader, inputs, outputs))
