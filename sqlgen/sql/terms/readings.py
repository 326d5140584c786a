"""How an input is read from its column: as a number, as a key to compare with levels, or as a test.

Each reading is shared, so a query prepares it once however many terms use it.
"""

import json
import math
import struct
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from sqlgen.model import ColumnType, Factor, Input, Level, input_names, level_text
from sqlgen.model.levels import date_text, plain_meanings
from sqlgen.model.uses import special_codes
from sqlgen.sql.tree.nodes import AND, OR, Node, Noted, Role, Source, among, case, chain, compare, items
from sqlgen.sql.tree.scope import Scope

#: Beyond this many levels, a dialect that must list them again to tell a CHAR(n) trims any column.
_MOST_PADDED_LEVELS = 1_000


def is_alike_as_real(value: float) -> bool:
    """Whether a `real` compares with `value` in the same way as the decimal that it shows: true of 17 and 0.5."""
    if math.isinf(value) or (abs(value) <= 2**24 and value == int(value)):
        return True
    return abs(value) < 2**24 and float(f"{value:.6g}") == value == struct.unpack("f", struct.pack("f", value))[0]


class Reader:
    """Reads one value's `inputs`. Some may be `fixed` at a constant, or read an earlier value."""

    def __init__(self, scope: Scope, inputs: Mapping[str, Input], fixed: Mapping[str, Level] | None = None) -> None:
        self.scope, self.inputs, self.fixed = scope, inputs, fixed or {}
        self.dialect, self._facts = scope.dialect, scope.dialect.columns
        #: The inputs that come from no column.
        self.given = {name: scope.results[s.column] for name, s in inputs.items() if s.column in scope.results}
        self.given |= {name: self.dialect.literal(value) for name, value in self.fixed.items()}
        #: What `expression` has written, by the identity of what it was given, which is kept alive beside it.
        self.written: dict[tuple[int, bool, bool], tuple[object, Node]] = {}
        self._keys: dict[tuple[str, tuple[str, ...]], Node] = {}

    def column(self, name: str) -> Node:
        return self.given.get(name) or self._prepared(name, "key", Source(self.inputs[name].column))

    def is_finite(self, name: str) -> bool:
        """Whether `number` is sure to be neither NaN nor infinite."""
        return name in self.given or self.inputs[name].type in ("boolean", "date") or not self.dialect.literals.infinity

    def number(self, name: str, *, as_shown: bool = False, screened: bool = False) -> Node:
        """After the `missing` policy. `screened` turns NaN and infinity into NULL."""
        source = self.inputs[name]
        value = self._double(name, as_shown)
        if source.missing is not None:
            stand_in = self.dialect.number(float(source.missing))
            if source.type == "boolean":  # a value that is neither true nor false is not missing
                value = case([(self.is_missing(name), stand_in)], value)
            else:
                value = self.dialect.node(
                    "COALESCE({x}, {stand_in})", x=self.present(name, as_shown), stand_in=stand_in
                )
            value = self._prepared(name, "filled", value)
        if screened and not self.is_finite(name):
            value = self._prepared(name, "finite", self.dialect.node(self._facts.finite, x=value))
        return value

    def uncast(self, name: str, *, in_product: bool = False) -> Node | None:
        """The bare column, if it needs no cast: beside a whole number in a comparison, or else beside a double."""
        source = self.inputs[name]
        if source.missing is not None or source.type not in ("number", "integer") or self._facts.holds_any_type:
            return None
        may_be_boolean = source.range in (None, (0, 1)) and name not in self.given
        is_promoted = self._facts.promotes == "all" or (self._facts.promotes == "numbers" and not may_be_boolean)
        return self.column(name) if is_promoted or not in_product else None

    def present(self, name: str, as_shown: bool = False) -> Node:
        """Before any policy: a double, or NULL where the input is missing."""
        value = self._double(name, as_shown)
        if self.is_finite(name):
            return value
        return self._prepared(name, "present", self.dialect.node(self._facts.nan_as_null, x=value))

    def is_missing(self, name: str) -> Node:
        return compare(self.nullable(name), "IS", "NULL")

    def nullable(self, name: str) -> Node:
        """A value that is NULL just where the input is missing. An integer's column may hold doubles, and so NaN."""
        source = self.inputs[name]
        if source.type == "text" or (source.levels and source.type == "number"):
            return self.key(name)
        return self.column(name) if source.type == "boolean" else self.present(name)

    def key(self, name: str, tested: tuple[str, ...] = ()) -> Node:
        """Before any policy, and ready to compare with the input's levels or, if it lists none, with those `tested`."""
        source = self.inputs[name]
        levels = source.data_levels or tested
        if source.type == "number":
            return self.present(name, not all(is_alike_as_real(float(level)) for level in levels))
        if source.type != "text":
            return self.column(name)
        if (identity := (name, () if source.levels else tested)) not in self._keys:
            text = self.text(name)
            if name not in self.given and not self.scope.is_typed:
                text = self._respelt(name, self._unpadded(name, text, levels), levels)
            key = self.dialect.node(self._facts.exact, x=text)
            self._keys[identity] = self._prepared(
                name, "level", Noted(key, text.comment) if isinstance(text, Noted) else key, kind="text"
            )
        return self._keys[identity]

    def is_level(self, key: Node, levels: Sequence[Level]) -> Node:
        if not isinstance(levels[0], bool):
            return among(key, list(map(self.dialect.level, levels)))
        tests = [self.dialect.node(self._facts.is_true if level else self._facts.is_false, x=key) for level in levels]
        return chain(OR, "OR", tests)

    def text(self, name: str) -> Node:
        is_text = self.inputs[name].type == "text" and name in self.given
        return self.column(name) if is_text else self.dialect.node(self._facts.text, x=self.column(name))

    def shown(self, name: str) -> Node:
        """The column as text for people, in which 4.0 is 4."""
        if self.inputs[name].type in ("number", "integer"):
            return self.whole_text(self._double(name, as_shown=False), self.text(name))
        if self.inputs[name].type == "boolean":
            truths = [
                (self.is_level(self.column(name), [truth]), self.dialect.text(level_text(truth)))
                for truth in (True, False)
            ]
            return case(truths, self.text(name))
        return self.text(name)

    def whole_text(self, number: Node, otherwise: Node | None, largest: str = "1e15") -> Node:
        whole = self.dialect.node("CAST({x} AS {type})", x=number, type=self.dialect.types["integer"])
        is_whole = self.dialect.node(f"{{x}} = FLOOR({{x}}) AND {{x}} BETWEEN -{largest} AND {largest}", x=number)
        return case([(is_whole, self.dialect.node(self._facts.text, x=whole))], otherwise)

    def calendar(self, function: str, name: str) -> Node:
        """A date's year or month."""
        value = self.fixed.get(name, self.inputs[name].missing)
        stand_in = value is not None and getattr(date.fromisoformat(date_text(float(value) // 1)), function)
        if name in self.fixed:
            return self.dialect.double(stand_in)
        day = self.dialect.node(self._facts.date, x=self.column(name))
        part = self.dialect.node(self._facts.number, x=self.dialect.node(self.dialect.functions[function], a=day))
        filled = (
            self.dialect.node("COALESCE({x}, {stand_in})", x=part, stand_in=self.dialect.number(stand_in))
            if stand_in
            else part
        )
        return self._prepared(name, function, filled)

    def is_invalid(self, name: str, factors: Iterable[Factor]) -> Node:
        """Outside the `valid` range, and not a special code of one of the `factors`."""
        ends, codes = self.inputs[name].valid or (-math.inf, math.inf), special_codes(factors, name)
        value = self.present(name, not all(map(is_alike_as_real, (*ends, *codes))))
        beyond = [
            compare(value, side, self.dialect.number(end))
            for side, end in zip("<>", ends, strict=True)
            if math.isfinite(end)
        ]
        return chain(
            AND, "AND", [chain(OR, "OR", beyond), *(compare(value, "<>", self.dialect.number(c)) for c in codes)]
        )

    def checks(self, read: Sequence[Factor], factors: Sequence[Factor]) -> list[Node]:
        """Terms that add 0, or NULL where an input that is `read` is not fit for use. `factors` are all the value's."""
        checks: list[Node] = []
        for source in map(self.inputs.__getitem__, input_names(*read)):
            if source.valid:
                check = case([(self.is_invalid(source.name, factors), "NULL")], "0")
                checks.append(Noted(check, f"{source.name} is valid in {source.span_text(source.valid)}"))
            is_numeric = source.type not in ("text", "date") and source.name not in self.given
            if self._facts.screen and is_numeric and not self.scope.is_typed:
                screen = self.dialect.node(self._facts.screen, x=self.column(source.name))
                checks.append(Noted(self._prepared(source.name, "screen", screen), "NULL for text that is no number"))
        return checks

    def _prepared(
        self, name: str, suffix: str, value: Node, role: Role = "shared", kind: ColumnType = "number"
    ) -> Node:
        return self.scope.share(f"{name}_{suffix}", value, role, is_input=name not in self.given, kind=kind)

    def _double(self, name: str, as_shown: bool) -> Node:
        kind, value = self.inputs[name].type, self.column(name)
        if kind == "boolean":
            results = (
                (self.is_level(value, [True]), self.dialect.one),
                (self.is_level(value, [False]), self.dialect.nought),
            )
            return self._prepared(name, "number", case(results))
        if as_shown and kind == "number" and name not in self.given:
            self.scope.as_shown[self.inputs[name].column] = None
        if (kind in ("number", "date") and name in self.given) or (kind == "number" and self.scope.is_typed):
            return value
        if kind == "date":
            value = self.dialect.node(self._facts.days, x=self.dialect.node(self._facts.date, x=value))
        elif as_shown and self._facts.as_shown and not self.scope.is_typed and name not in self.given:
            return self._prepared(name, "shown", self.dialect.node(self._facts.as_shown, x=value))
        return self._prepared(
            name,
            "days" if kind == "date" else "number",
            self.dialect.node(self._facts.number, x=value),
            "shared" if kind == "date" else "cheap",
        )

    def _unpadded(self, name: str, text: Node, levels: Sequence[Level]) -> Node:
        if not self._facts.unpadded:
            return text
        if len(levels) > _MOST_PADDED_LEVELS and not any(str(level).endswith(" ") for level in levels):
            return self.dialect.node("RTRIM({text})", text=text)
        literal, trimmed = self.dialect.text, (str(level).rstrip(" ") for level in levels)
        pattern = self._facts.padded_level if self.scope.relation else "{level}"
        listed = items(
            self.dialect.node(pattern, level=literal(one), json=literal(json.dumps([one]))) for one in trimmed
        )
        return self.dialect.node(self._facts.unpadded, x=self.column(name), text=text, levels=listed)

    def _respelt(self, name: str, text: Node, levels: Sequence[Level]) -> Node:
        """A boolean or numeric column, spelt as the levels that plainly mean its values: 'True', or '4.0'."""
        numbers = {float(value): str(label) for label, value in plain_meanings(levels, "number").items()}
        truths = {bool(value): str(label) for label, value in plain_meanings(levels, "boolean").items()}
        others = {*levels} - {
            *numbers.values(),
            *truths.values(),
            "nan",
            self.inputs[name].missing,
            self.inputs[name].unseen,
        }
        if len(others) >= len({*numbers.values(), *truths.values()}):  # the levels show that the column is text
            return text
        dialect, column, plain = self.dialect, self.column(name), self.text(name)
        lowered, number = dialect.node("LOWER({x})", x=plain), dialect.node(self._facts.parsed, x=column, text=plain)
        branches: list[tuple[Node, Node]] = [(dialect.node(self._facts.is_text, x=column), text)]
        for truth, label in truths.items():  # where there are no booleans, such a column holds 1 and 0
            spellings = [str(truth).lower(), *([] if float(truth) in numbers else [str(int(truth))])]
            branches.append((among(lowered, list(map(dialect.text, spellings))), dialect.text(label)))
        if numbers and dialect.literals.infinity:
            branches.append((compare(lowered, "=", dialect.text("nan")), "NULL"))
        odd = {value: label for value, label in numbers.items() if label != f"{value:.0f}"}
        rest = self.whole_text(number, plain) if len(odd) < len(numbers) else plain
        results = {dialect.number(value): dialect.text(label) for value, label in odd.items()}
        spelt = case(branches, self.scope.first_match(number, list(results.items()), rest), tall=True)
        return Noted(spelt, "A boolean or numeric column is spelt as the levels are.")
