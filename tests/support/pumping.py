"""Derives from a pattern the texts that could make it backtrack, and finds one on which its work outgrows the text."""

import random
import string
import sys
from re import _constants as op
from typing import NamedTuple

from tests.support.step_counter import CHARACTER_TESTS, REPEATS, StepCounter, TooManyStepsError

ALPHABET = "a A0\n" + string.punctuation + "\t\r" + string.ascii_letters + string.digits + "é\u0301東\u2013\u2019€\xa0"
# The end of the text, and an ending that makes a match fail late.
TAILS = ("", "\0 \na\0")
# Pairs of a number of pumps, and how much the steps may grow when it doubles. Most texts are cleared by the first.
TRIALS = ((5, 2.2), (20, 2.7))
RANDOM_PUMPS_PER_REPEAT = 3
# The matcher recurses for each character that it consumes.
RECURSION_LIMIT = 100_000


class Attack(NamedTuple):
    """A family of texts: the head, the pump any number of times, and the tail."""

    head: str
    pump: str
    tail: str

    def spell(self, pumps):
        return self.head + self.pump * pumps + self.tail


def find_attack(pattern, method, seed=0):
    """Return a family of texts on which a method of a pattern takes more than linear work, or None."""
    counter = StepCounter(pattern)
    recursion_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(RECURSION_LIMIT)
    try:
        for attack in derive_attacks(counter, seed):
            if all(_outgrows(counter, method, attack, pumps, limit) for pumps, limit in TRIALS):
                return attack
    finally:
        sys.setrecursionlimit(recursion_limit)
    return None


def derive_attacks(counter, seed=0):
    """Return the families of texts that pump each repeat of a pattern that has no upper bound."""
    sampler = _Sampler(counter, random.Random(seed))
    sampler.visit(counter.tree, counter.tree.state.flags, [""])
    attacks = []
    for head, pump in dict.fromkeys(sampler.heads_and_pumps):
        attacks.extend(Attack(head, pump, tail) for tail in TAILS if pump)
    return attacks


def _outgrows(counter, method, attack, pumps, limit):
    try:
        counter.run(method, attack.spell(2 * pumps))
        doubled_steps = counter.steps
        if doubled_steps < pumps * pumps:
            return False
        counter.run(method, attack.spell(pumps))
    except TooManyStepsError:
        return True
    return doubled_steps > limit * counter.steps


class _Sampler:
    """Walks a pattern's tree, and notes for each repeat a text that leads up to it and the texts that it repeats."""

    def __init__(self, counter, generator):
        self.heads_and_pumps = []
        self._counter = counter
        self._random = generator
        self._characters = self._choose_characters()

    def visit(self, nodes, flags, lead):
        """Note the repeats in `nodes`, and return `lead` followed by a text that they match.

        `lead` is the text so far, cut into pieces at each earlier repeat, since a pump may start at any of them.
        """
        for kind, value in nodes:
            if kind in CHARACTER_TESTS:
                lead = [*lead[:-1], lead[-1] + self._list_accepted((kind, value), flags)[0]]
            elif kind in REPEATS:
                lead = self._visit_repeat(value, flags, lead)
            elif kind is op.BRANCH:
                lead = self._random.choice([self.visit(branch, flags, lead) for branch in value[1]])
            elif kind is op.SUBPATTERN:
                lead = self.visit(value[3], (flags | value[1]) & ~value[2], lead)
            elif kind is op.ATOMIC_GROUP:
                lead = self.visit(value, flags, lead)
            elif kind in (op.ASSERT, op.ASSERT_NOT):
                extended = self.visit(value[1], flags, lead)
                is_needed_before = kind is op.ASSERT and value[0] < 0 and not any(lead)
                lead = extended if is_needed_before else lead
        return lead

    def _visit_repeat(self, value, flags, lead):
        least, most, nodes = value
        turn = "".join(self.visit(nodes, flags, lead))[len("".join(lead)) :]
        if most is not op.MAXREPEAT:
            return [*lead[:-1], lead[-1] + turn * least]
        is_one_character = len(nodes) == 1 and nodes[0][0] in CHARACTER_TESTS
        turns = self._list_accepted(nodes[0], flags) if is_one_character else [turn, *self._characters]
        head = "".join(lead)
        pumps = turns + [turns[0] + other for other in turns[1:]]
        for _ in range(RANDOM_PUMPS_PER_REPEAT):
            pumps.append("".join(self._random.choices(turns, k=3)))
        for cut in range(len(lead)):
            repeated_lead = "".join(lead[cut:])
            pumps.extend(repeated_lead + ending for ending in ("", " ", "\n", turn, f"{turn} "))
        self.heads_and_pumps.extend((head, pump) for pump in pumps)
        return [*lead, turn * least]

    def _list_accepted(self, node, flags):
        """Return the chosen characters that a node accepts, or else any one character that it accepts."""
        accepts = self._counter.build_character_test(node, flags)
        accepted = list(filter(accepts, self._characters))
        if accepted:
            return accepted
        if node[0] is op.LITERAL and accepts(chr(node[1])):
            return [chr(node[1])]
        return [next(filter(accepts, map(chr, range(0x10000))), "")]

    def _choose_characters(self):
        """Return one character of each class that the pattern tells apart, where the letters of words are all alike."""
        tests = {str.isalnum}
        for node in _walk(self._counter.tree):
            is_letter = node[0] is op.LITERAL and chr(node[1]).isalnum()
            if node[0] in CHARACTER_TESTS and not is_letter:
                tests.add(self._counter.build_character_test(node, self._counter.tree.state.flags))
        characters_by_class = {}
        for character in dict.fromkeys(ALPHABET + self._counter.source):
            characters_by_class.setdefault(tuple(bool(accepts(character)) for accepts in tests), character)
        return list(characters_by_class.values())


def _walk(nodes):
    """Yield every node of a tree."""
    for node in nodes:
        yield node
        kind, value = node
        if kind is op.BRANCH:
            for branch in value[1]:
                yield from _walk(branch)
        elif kind is op.ATOMIC_GROUP:
            yield from _walk(value)
        elif kind in (*REPEATS, op.SUBPATTERN, op.ASSERT, op.ASSERT_NOT):
            yield from _walk(value[-1])
