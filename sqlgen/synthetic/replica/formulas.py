"""Design columns as R or Python code. The helpers that the code calls are in templates/trainers."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field
from datetime import date
from typing import Literal

from sqlgen.batching import batches
from sqlgen.model import (
    Bands,
    Basis,
    BSpline,
    Call,
    Categorical,
    Column,
    Const,
    Expr,
    Input,
    IsIn,
    IsMissing,
    Keyed,
    Level,
    NaturalSpline,
    Polynomial,
    expanded,
    input_names,
    short_label,
)
from sqlgen.model.functions import FUNCTIONS
from sqlgen.reference.design import key_position
from sqlgen.synthetic.replica.coding import Parameter, plain_names

Language = Literal["r", "python"]
Value = Level | date | None | Iterable["Value"]

#: In R, then in Python.
INVERSE_LINKS = {
    "identity": ("eta", "eta"),
    "logit": ("plogis(eta)", "scipy.special.expit(eta)"),
    "probit": ("pnorm(eta)", "scipy.special.ndtr(eta)"),
    "cloglog": ("-expm1(-exp(eta))", "-np.expm1(-np.exp(eta))"),
    "loglog": ("exp(-exp(-eta))", "np.exp(-np.exp(-eta))"),
    "cauchit": ("pcauchy(eta)", "np.arctan2(1, -eta) / np.pi"),
    "log": ("exp(eta)", "np.exp(eta)"),
    "sqrt": ("eta^2", "eta**2"),
    "inverse": ("1 / eta", "1 / eta"),
    "inverse-squared": ("1 / sqrt(eta)", "1 / np.sqrt(eta)"),
    "power": ("eta^(1 / {})", "eta ** (1 / {})"),
}
_EXPANSIONS = {BSpline: "bspline", NaturalSpline: "natural_spline", Polynomial: "polynomial"}
_PER_LINE = 6


@dataclass
class Formulas:
    """Writes code, and collects the variables and helpers that it needs."""

    language: Language
    inputs: Mapping[str, Input]
    variables: dict[Keyed | Basis, tuple[str, str]] = field(default_factory=dict)  # a name, and its code
    helpers: set[str] = field(default_factory=set)

    def pick(self, spellings: tuple[str, ...]) -> str:
        return spellings[self.language == "python"]

    def literal(self, value: Value) -> str:
        if value is None:
            return self.pick(("NA", "None"))
        if isinstance(value, str):
            return self._string(value)
        if isinstance(value, date):
            self.helpers.add("date")
            return self.pick((f'"{value}"', repr(value)))
        if isinstance(value, Iterable):
            items = [self.literal(item) for item in value]
            # R's console takes no line longer than 4,096 bytes.
            lines = [", ".join(line) for line in batches(items, _PER_LINE)]
            return self.pick(("c({})", "[{}]")).format(",\n        ".join(lines))
        if isinstance(value, bool):
            return self.pick((str(value).upper(), str(value)))
        return repr(value).replace("inf", self.pick(("Inf", "np.inf"))) if math.isinf(value) else repr(value)

    def column(self, parameter: Parameter) -> str:
        factors, cell = parameter
        keys = iter(cell)
        parts = [self.expression(f) if isinstance(f, Expr) else self._cell(f, next(keys)) for f in factors]
        return " * ".join(parts)

    def expression(self, node: Expr) -> str:
        match node:
            case Const(value):
                return f"({value!r})" if value < 0 else repr(value)
            case Call(function, arguments):
                row = FUNCTIONS[function]
                if row.definition and not row.code:
                    return self.expression(expanded(node))
                self.helpers.add(function)
                code = self.pick(row.code or (f"{function}({{a}})", f"np.{function}({{a}})"))
                return code.format(**dict(zip("abc", map(self.expression, arguments), strict=False)))
            case Column(name):
                source = self.inputs[name]
                raw = self._helper("days", self._raw(name)) if source.type == "date" else self._raw(name)
                return self._helper("number", raw, *([] if source.missing is None else [source.missing]))
            case IsMissing(name):
                return self.pick(("(1 * is.na({}))", "(1.0 * {}.isna().to_numpy())")).format(self._raw(name))
            case IsIn(name, levels):
                if known := self.inputs[name].positions:
                    return self._helper("among", self._variable(Categorical(name)), [known[x] + 1 for x in levels])
                return self._helper("among", self._raw(name), levels, self.inputs[name].missing)

    def _cell(self, axis: Keyed | Basis, key: Level) -> str:
        position = key_position(axis, key, self.inputs)
        if isinstance(axis, Basis):
            return self._variable(axis) + self.pick((f"[, {position + 1}]", f"[:, {position}]"))
        return self._helper("among", self._variable(axis), [position + 1])

    def _variable(self, axis: Keyed | Basis) -> str:
        if axis not in self.variables:
            code = self._levels(axis.name) if isinstance(axis, Categorical) else self._expansion(axis)
            label = f"{short_label(axis)[:40]} {'basis' if isinstance(axis, Basis) else 'position'}"
            self.variables[axis] = (plain_names([label], (name for name, _ in self.variables.values()))[0], code)
        return self.variables[axis][0]

    def _levels(self, name: str) -> str:
        source = self.inputs[name]
        # A level that only a policy reaches keeps its place, and matches nothing.
        levels = [level if source.type == "text" or not isinstance(level, str) else None for level in source.levels]
        policies = [None if level is None else source.positions[level] + 1 for level in (source.missing, source.unseen)]
        return self._helper("level", self._raw(name), levels, *(policies if any(policies) else []))

    def _expansion(self, axis: Bands | Basis) -> str:
        argument = self.expression(axis.argument)
        if not isinstance(axis, Bands):
            return self._helper(_EXPANSIONS[type(axis)], argument, *astuple(axis)[1:])
        code = self._helper("band", argument, axis.edges, axis.closed, axis.include_end)
        if not (axis.specials or axis.missing):
            return code
        absent = " + ".join(self.expression(IsMissing(name)) for name in input_names(axis)) if axis.missing else "0"
        return self._helper("special", f"{code}, {argument}, {absent}", axis.specials, axis.band_count)

    def _helper(self, name: str, code: str, *settings: Value) -> str:
        self.helpers.add(name)
        return f"{name}({', '.join([code, *map(self.literal, settings)])})"

    def _raw(self, name: str) -> str:
        return self.pick(("rows[[{}]]", "rows[{}]")).format(self._string(self.inputs[name].column))

    def _string(self, text: str) -> str:
        """Both languages read these escapes, whatever the file's encoding is taken to be."""
        escaped = text.replace("\\", "\\\\").replace('"', '\\"')
        return '"' + "".join(c if " " <= c <= "~" else f"\\U{ord(c):08x}" for c in escaped) + '"'
