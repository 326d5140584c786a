"""Which values get a name, and the stages that compute them. Each stage may read what earlier ones computed."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from sqlgen.sql.tree.nodes import Join, Named, Node, Noted, references
from sqlgen.sql.tree.scope import Scope

#: "free": helper columns cost nothing. "none": only the outputs can be named. "let": each name costs a subquery or
#: lambda. "keyed": as "free", but only the first stage reads the source.
Naming = Literal["free", "none", "let", "keyed"]

#: A value of no more leaves than this is repeated, by how dear a name is.
_LARGEST_REPEATED: dict[Naming, int] = {"free": 3, "keyed": 3, "let": 6, "none": 40}
#: An engine that inlines stages would compute a value again at each mention. This many leaves of that are tolerable.
_MOST_RECOMPUTED = 12
_MOST_COPIES = 100


@dataclass(eq=False)
class Stage:
    name: str = ""
    values: list[Named] = field(default_factory=list)
    joins: list[Join] = field(default_factory=list)
    is_fenced: bool = False  # an engine that inlines stages must be kept from inlining this one


class Plan:
    """`outputs` are by column name. With none named, as in a bare expression, pass the one value under ""."""

    def __init__(self, scope: Scope, outputs: Mapping[str, Node], naming: Naming) -> None:
        self.scope, self.naming = scope, naming
        self.outputs: dict[Named, str] = {}
        for name, node in outputs.items():
            is_own = isinstance(node, Named) and not node.is_input and node not in self.outputs
            self.outputs[node if is_own and isinstance(node, Named) else Named(name, node, stage="scored")] = name
        self._mentions: dict[Named | Join, list[Named | Join]] = {}  # in order: each after all that it mentions
        self._leaves: dict[Named | Join, int] = {}
        self._sort()
        self.named: set[Named] = set()
        #: Whether a value that deserves a name could not have one, and the leaves that the text will hold.
        self.repeats, self.size = False, 0
        self._choose()
        self.stages = self._stages()
        if naming == "let" and self._traps():
            self.named |= {item for item in self._mentions if isinstance(item, Named) and item.role == "once"}
            self.stages = self._stages()

    @property
    def is_in_order(self) -> bool:
        """Whether the stages give the outputs in their own order."""
        return [value for stage in self.stages for value in stage.values if value in self.outputs] == list(self.outputs)

    def names(self, suffix: str = "") -> dict[Named, str]:
        """Names every stage and value, which can be done once. A name that is no output's ends in `suffix`."""
        for stage in self.stages:
            first, owners = stage.values[0], {value.owner for value in stage.values}
            stage.name = self.scope.unique_name(f"{first.owner}_{first.stage}" if len(owners) == 1 else first.stage)
        values = (value for stage in self.stages for value in stage.values)
        # One word of the user's, such as `cost`, may be a keyword somewhere.
        ends = {value: "_" if value.hint == value.owner and value.hint.isalnum() else suffix for value in values}
        return {
            value: self.outputs.get(value) or self.scope.unique_name(value.hint, end) for value, end in ends.items()
        }

    def _sort(self) -> None:
        """Depth first, but without recursion, since a calculation's chains are long."""
        seen: dict[Named | Join, list[Named | Join]] = {}
        waiting: list[Named | Join] = list(reversed(self.outputs))
        while waiting:
            if (item := waiting[-1]) in seen:
                self._mentions.setdefault(waiting.pop(), seen[item])
            else:
                seen[item], self._leaves[item] = references(item.value, per_list=100)  # never small enough to repeat
                waiting += [mentioned for mentioned in reversed(seen[item]) if mentioned not in seen]
        # The last outputs, if nothing reads them, wait for the rest so that they can share a stage.
        read = {each for mentioned in seen.values() for each in mentioned}
        for output in reversed(list(takewhile(lambda output: output not in read, reversed(self.outputs)))):
            self._mentions[output] = self._mentions.pop(output)

    def _choose(self) -> None:
        sizes: dict[Named | Join, int] = {}
        for item, mentioned in self._mentions.items():
            inlined = (
                sizes[m] if isinstance(m, Named) and m.role not in ("pinned", "once") and not m.is_input else 1
                for m in mentioned
            )
            sizes[item] = self._leaves[item] + sum(inlined)
        uses = Counter[Named | Join](self.outputs.keys())
        keys: set[Named | Join] = set()  # what something other than an input reads
        for item, mentioned in reversed(self._mentions.items()):
            if isinstance(item, Named) and self._is_named(item, uses[item], sizes[item], item in keys):
                self.named.add(item)
            copies = 1 if isinstance(item, Join) or item in self.named else uses[item]
            self.size += copies * self._leaves[item]
            for each in mentioned:
                uses[each] += copies
            keys.update(() if isinstance(item, Named) and item.is_input else mentioned)

    def _is_named(self, value: Named, uses: int, size: int, is_key: bool) -> bool:
        if value in self.outputs:
            return True
        if value.is_input:
            is_worth_it = size > 1 and (uses > (3 if value.role == "cheap" else 1) or isinstance(value.value, Noted))
            return is_key if self.naming == "keyed" else self.naming == "free" and is_worth_it
        is_shared = uses > 1 and size > _LARGEST_REPEATED[self.naming]
        if self.naming == "let":
            return is_shared and value.role != "once"
        if self.naming == "none":
            self.repeats |= is_shared or value.role in ("pinned", "once")
            return False
        return is_shared or value.role not in ("cheap", "shared")

    def _stages(self) -> list[Stage]:
        ready: dict[Named | Join, int] = {}  # the first stage that can read each
        for item, mentioned in self._mentions.items():  # the inputs come first, all together
            if isinstance(item, Named) and item.is_input:
                earlier = max(map(ready.__getitem__, mentioned), default=0) if self.naming == "free" else 0
                ready[item] = earlier + (item in self.named)
        first = last_output = max(ready.values(), default=0)
        stages = [Stage() for _ in range(first)]
        joins: dict[Named | Join, list[Join]] = {}  # those that must be made where each is written
        for item, mentioned in self._mentions.items():
            at = ready[item] - 1 if item in ready else max([first, *map(ready.__getitem__, mentioned)])
            needed = [join for each in dict.fromkeys(mentioned) if each not in self.named for join in joins[each]]
            joins[item] = list(dict.fromkeys([*needed, item] if isinstance(item, Join) else needed))
            if isinstance(item, Named) and item in self.named:
                at = at if item.is_input else self._place(stages, item, max(at, last_output * (item in self.outputs)))
                last_output = at if item in self.outputs else last_output  # never back, so they keep their order
                stages[at].values.append(item)
                stages[at].joins += [join for join in joins[item] if join not in stages[at].joins]
            ready.setdefault(item, at + (item in self.named))
        self._fence(stages, ready)
        for stage in stages:
            stage.values.sort(key=lambda value: math.inf if value in self.outputs else value.serial)
        return stages

    def _traps(self) -> bool:
        """Whether a value that may not be in a lambda would be. In an expression, all after the first stage is."""
        inside: set[Named | Join] = {value for stage in self.stages[1:] for value in stage.values}
        # A pinned value may be a CASE's subject, which DuckDB copies into each branch.
        inside |= {item for item in self._mentions if isinstance(item, Named) and item.role == "pinned"}
        for item, mentioned in reversed(self._mentions.items()):
            inside.update(each for each in mentioned if item in inside and each not in self.named)
        return any(isinstance(item, Named) and item.role == "once" for item in inside)

    def _place(self, stages: list[Stage], value: Named, earliest: int) -> int:
        """Like goes with like, as the sums of several models do, unless each stage has a price."""
        for at in range(earliest, len(stages)):
            if self.naming == "let" or stages[at].values[0].stage == value.stage:
                return at
        stages.append(Stage())
        return len(stages) - 1

    def _fence(self, stages: list[Stage], ready: Mapping[Named | Join, int]) -> None:
        # A fence around a CTE may also keep filters from the table's indexes, so it waits for a greater need.
        most = 1 if self.scope.dialect.steps.lateral or self.naming == "keyed" else _MOST_COPIES
        if self.scope.dialect.steps.fenced_column and not (self.scope.joins or self.scope.has_lists):
            most *= 20  # only a join in the source itself could then be the trouble
        copies = Counter[Named | Join]()  # how often each would be computed, were all above it inlined
        recomputed = Counter[Stage]()
        for item, mentioned in reversed(self._mentions.items()):
            count = 1 if isinstance(item, Join) else max(copies[item], 1)
            if isinstance(item, Named) and item in self.named and not item.is_input:
                stage = stages[ready[item] - 1]
                recomputed[stage] += (count - 1) * (self._leaves[item] + len(mentioned)) * (count > most)
                stage.is_fenced |= recomputed[stage] > _MOST_RECOMPUTED or (most == 1 and item.role == "once")
                count = 1 if stage.is_fenced else count
            for each in mentioned:
                copies[each] += count
