"""A backtracking matcher that counts its steps, since the real engines cannot be asked how much work they did.

It runs the tree that `re`'s own parser gives, and tries alternatives in the same order as `re` does. A step is one turn
of a repeat without an upper bound, since everything else takes constant work at each position.
"""

import re
from functools import cache
from re import _compiler, _parser
from re import _constants as op

import regex

# A repeat with a larger upper bound is run with this one, so that short texts already reach the bound.
BOUND_IN_MODEL = 3
MAX_STEPS = 100_000
CHARACTER_TESTS = (op.LITERAL, op.NOT_LITERAL, op.ANY, op.IN)
REPEATS = (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT)

# `re` cannot parse the sets and properties of `regex`, so a private-use character stands in for each of them.
_FIRST_STAND_IN = 0xF0000
_PROPERTY = r"\\[pP]\{[^}]*\}|\\X"
_SIMPLE_SET = rf"(?P<set>{_PROPERTY}|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]])*\])|\\."
_NESTED_SET = rf"(?P<set>{_PROPERTY}|(?P<nested>\[(?:\\.|(?&nested)|[^\]\[])*\]))|\\."
_SHARED_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL | re.VERBOSE


class TooManyStepsError(Exception):
    """A match went past `MAX_STEPS`."""


class StepCounter:
    """The model of one compiled pattern of `re` or `regex`. It reads a pattern of bytes as Latin-1."""

    def __init__(self, pattern, bound=BOUND_IN_MODEL):
        self.source = pattern.pattern.decode("latin-1") if isinstance(pattern.pattern, bytes) else pattern.pattern
        self.text = ""
        self.steps = 0
        self._bound = bound
        self._groups = {}
        self._sets = {}
        self.tree = self._parse(pattern)
        self._match = self._link(self.tree, self.tree.state.flags, lambda position: position)
        self._fullmatch = self._link(self.tree, self.tree.state.flags, self._accept_end)

    def run(self, method, text):
        """Return the spans that `match`, `fullmatch`, `search` or `finditer` finds, and leave the work in `steps`."""
        self.text = text
        self.steps = 0
        matcher = self._fullmatch if method == "fullmatch" else self._match
        last_start = 0 if method.endswith("match") else len(text)
        spans = []
        start = 0
        while start <= last_start:
            self._groups.clear()
            end = matcher(start)
            if end is not None:
                spans.append((start, end))
                if method != "finditer":
                    break
            start = max(start + 1, end or 0)
        return spans

    def build_character_test(self, node, flags):
        """Return the function that says whether a node of one character accepts a character."""
        kind, value = node
        if kind is op.LITERAL and value in self._sets:
            return self._sets[value]
        return _build_character_test(kind, tuple(value) if kind is op.IN else value, flags)

    def _parse(self, pattern):
        if isinstance(pattern, re.Pattern):
            return _parser.parse(self.source, pattern.flags)

        def replace_set(match):
            if not match["set"]:
                return match[0]
            stand_in = _FIRST_STAND_IN + len(self._sets)
            self._sets[stand_in] = cache(regex.compile(match[0], pattern.flags).match)
            return chr(stand_in)

        set_syntax = _NESTED_SET if pattern.flags & regex.V1 else _SIMPLE_SET
        source = regex.sub(set_syntax, replace_set, self.source.replace("(?V1)", ""))
        return _parser.parse(source, pattern.flags & _SHARED_FLAGS)

    def _accept_end(self, position):
        return position if position == len(self.text) else None

    def _count(self, steps):
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise TooManyStepsError

    def _link(self, nodes, flags, then):
        """Return the function that matches `nodes` and then `then` at a position, and gives the end or None."""
        for node in reversed(nodes):
            if node[0] in CHARACTER_TESTS:
                then = self._link_character(node, flags, then)
            elif node[0] in REPEATS:
                then = self._link_repeat(node, flags, then)
            else:
                then = getattr(self, f"_link_{str(node[0]).lower()}")(node[1], flags, then)
        return then

    def _link_character(self, node, flags, then):
        accepts = self.build_character_test(node, flags)
        return lambda at: then(at + 1) if at < len(self.text) and accepts(self.text[at]) else None

    def _link_at(self, anchor, flags, then):
        holds = _compile_node((op.AT, anchor), flags).match
        return lambda at: then(at) if holds(self.text, at) else None

    def _link_branch(self, value, flags, then):
        branches = []
        for nodes in value[1]:
            has_first_character = len(nodes) > 0 and nodes[0][0] in CHARACTER_TESTS
            accepts = self.build_character_test(nodes[0], flags) if has_first_character else None
            branches.append((accepts, self._link(nodes, flags, then)))

        @cache
        def list_branches(character):
            return [branch for accepts, branch in branches if accepts is None or accepts(character)]

        def match(at):
            for branch in list_branches(self.text[at : at + 1]):
                end = branch(at)
                if end is not None:
                    return end
            return None

        return match

    def _link_subpattern(self, value, flags, then):
        group, added_flags, removed_flags, nodes = value
        flags = (flags | added_flags) & ~removed_flags
        return self._link_mark((group, "start"), self._link(nodes, flags, self._link_mark((group, "end"), then)))

    def _link_mark(self, mark, then):
        def match(at):
            previous = self._groups.get(mark)
            self._groups[mark] = at
            end = then(at)
            if end is None:
                self._groups[mark] = previous
            return end

        return match

    def _link_groupref(self, group, flags, then):
        def match(at):
            if self._groups.get((group, "end")) is None:
                return None
            captured = self.text[self._groups[group, "start"] : self._groups[group, "end"]]
            return then(at + len(captured)) if self.text[at:].lower().startswith(captured.lower()) else None

        return match

    def _link_groupref_exists(self, value, flags, then):
        group, yes_nodes, no_nodes = value
        yes = self._link(yes_nodes, flags, then)
        no = self._link(no_nodes or [], flags, then)
        return lambda at: no(at) if self._groups.get((group, "end")) is None else yes(at)

    def _link_atomic_group(self, nodes, flags, then):
        inner = self._link(nodes, flags, lambda at: at)

        def match(at):
            end = inner(at)
            return None if end is None else then(end)

        return match

    def _link_failure(self, value, flags, then):
        return lambda at: None

    def _link_assert(self, value, flags, then):
        holds = self._build_lookaround(value, flags)
        return lambda at: then(at) if holds(at) else None

    def _link_assert_not(self, value, flags, then):
        holds = self._build_lookaround(value, flags)
        return lambda at: None if holds(at) else then(at)

    def _build_lookaround(self, value, flags):
        direction, nodes = value
        if direction > 0:
            ahead = self._link(nodes, flags, lambda at: at)
            return lambda at: ahead(at) is not None
        shortest, longest = nodes.getwidth()
        goal = [0]
        behind = self._link(nodes, flags, lambda at: at if at == goal[0] else None)

        def holds(at):
            goal[0] = at
            return any(behind(at - width) is not None for width in range(shortest, min(longest, at) + 1))

        return holds

    def _link_repeat(self, node, flags, then):
        kind, (least, most, nodes) = node
        if kind is op.POSSESSIVE_REPEAT:
            return self._link_atomic_group([(op.MAX_REPEAT, node[1])], flags, then)
        cost = 1 if most is op.MAXREPEAT else 0
        if not cost:
            most = min(most, max(least + 1, self._bound))
        # The number of turns so far, and where the last one began.
        state = [(0, -1)]

        def leave(at):
            own_state = state.pop()
            end = then(at)
            state.append(own_state)
            return end

        def take_turn(at):
            turns, last_start = own_state = state[-1]
            if turns == most or (at == last_start and turns >= least):
                return None
            self._count(cost)
            state[-1] = (turns + 1, at)
            end = body(at)
            state[-1] = own_state
            return end

        first, second = (take_turn, leave) if kind is op.MAX_REPEAT else (leave, take_turn)

        def choose(at):
            if state[-1][0] < least:
                return take_turn(at)
            end = first(at)
            return second(at) if end is None else end

        def enter(at):
            state.append((0, -1))
            end = choose(at)
            state.pop()
            return end

        body = self._link(nodes, flags, choose)
        return enter


def _compile_node(node, flags):
    state = _parser.State()
    state.flags = flags
    return _compiler.compile(_parser.SubPattern(state, [node]))


@cache
def _build_character_test(kind, value, flags):
    return cache(_compile_node((kind, list(value) if kind is op.IN else value), flags).match)
