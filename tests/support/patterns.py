"""Finds every regular expression of the server and the client, with the methods by which the code runs it."""

import ast
import importlib
import re
from collections import defaultdict
from typing import NamedTuple

import regex

from tests.support.source import ROOT, list_source_files

ENGINES = {"re": re, "regex": regex}
# How each function goes through a text, and the position of its `flags` parameter.
FUNCTIONS = {
    "compile": ("finditer", 1),
    "match": ("match", 2),
    "fullmatch": ("fullmatch", 2),
    "search": ("search", 2),
    "findall": ("finditer", 2),
    "finditer": ("finditer", 2),
    "split": ("finditer", 3),
    "sub": ("finditer", 4),
    "subn": ("finditer", 4),
}
# What stands for a part of a pattern that is known only at run time. Such parts are escaped text.
RUN_TIME_TEXT = "word"
PLUGINS = ("quadrangle.agents.hermes_plugin", "migrations.env")


class PatternUse(NamedTuple):
    """A compiled pattern, its module with its constant or function, and a method of `StepCounter.run`."""

    place: str
    pattern: object
    method: str


def list_pattern_uses():
    """Return the uses of the patterns that modules hold in constants, and of those that functions spell out."""
    trees = {path: ast.parse(path.read_bytes()) for path in list_source_files()}
    methods_by_module = {path: _find_methods_by_name(tree) for path, tree in trees.items()}
    uses = []
    for path, tree in trees.items():
        if not _may_have_patterns(tree):
            continue
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("client.").removesuffix(".__init__")
        namespace = _load_namespace(name, tree)
        for constant in _list_constants(tree):
            readers = [methods_by_module[path]] if constant.startswith("_") else methods_by_module.values()
            methods = set().union(*(reader.get(constant, ()) for reader in readers))
            for pattern in _find_compiled(namespace.get(constant)):
                uses.extend(PatternUse(f"{name}.{constant}", pattern, method) for method in sorted(methods))
        uses.extend(_list_inline_uses(name, tree, namespace))
    return list(dict.fromkeys(uses))


def _load_namespace(module_name, tree):
    """Return a module's globals. Of a plugin, which only its host can import, return only the compiled constants."""
    if module_name not in PLUGINS:
        return vars(importlib.import_module(module_name))
    namespace = dict(ENGINES)
    for statement in tree.body:
        if isinstance(statement, ast.Assign) and _is_engine_call(statement.value):
            namespace[statement.targets[0].id] = _evaluate(statement.value, namespace)
    return namespace


def _may_have_patterns(tree):
    """Return whether a module imports an engine, or calls a function for a constant, which may compile a pattern."""
    for statement in tree.body:
        if isinstance(statement, ast.Import) and any(alias.name in ENGINES for alias in statement.names):
            return True
    return any(name.isupper() for name in _list_constants(tree))


def _list_constants(tree):
    names = []
    for statement in tree.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            names.extend(target.id for target in targets if isinstance(target, ast.Name))
    return names


def _find_methods_by_name(tree):
    """Return the methods that a module calls on each name. A name that is passed on may be run in the costliest way."""
    methods = defaultdict(set)
    for parent in ast.walk(tree):
        for node in ast.iter_child_nodes(parent):
            if not isinstance(node, ast.Name | ast.Attribute) or not isinstance(node.ctx, ast.Load):
                continue
            name = node.id if isinstance(node, ast.Name) else node.attr
            attribute = parent.attr if isinstance(parent, ast.Attribute) else None
            if attribute != "pattern":
                methods[name].add(FUNCTIONS[attribute][0] if attribute in FUNCTIONS else "finditer")
    return methods


def _find_compiled(value, depth=3):
    """Yield the compiled patterns in a value, which may be a collection or a dataclass."""
    if isinstance(value, re.Pattern | regex.Pattern):
        yield value
    elif depth and hasattr(type(value), "__dataclass_fields__"):
        yield from _find_compiled([getattr(value, name) for name in value.__dataclass_fields__], depth)
    elif depth and isinstance(value, dict | list | tuple):
        for child in value.items() if isinstance(value, dict) else value:
            yield from _find_compiled(child, depth - 1)


def _list_inline_uses(module_name, tree, namespace):
    """Yield a use for each call of an engine's function, except those that compile a module's constants."""
    for statement in tree.body:
        is_definition = isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        for call in filter(_is_engine_call, ast.walk(statement)) if is_definition else ():
            method, flags_position = FUNCTIONS[call.func.attr]
            flag_nodes = call.args[flags_position:] + [word.value for word in call.keywords if word.arg == "flags"]
            flags = _evaluate(flag_nodes[0], namespace) if flag_nodes else 0
            source = _evaluate(call.args[0], namespace)
            pattern = ENGINES[call.func.value.id].compile(source, flags if isinstance(flags, int) else 0)
            yield PatternUse(f"{module_name}.{statement.name}", pattern, method)


def _is_engine_call(node):
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Attribute):
        return False
    return getattr(node.func.value, "id", None) in ENGINES and node.func.attr in FUNCTIONS


def _evaluate(node, namespace):
    """Return the value of an expression in a module, with `RUN_TIME_TEXT` for each part that needs a local name."""
    try:
        return eval(compile(ast.Expression(node), "pattern", "eval"), dict(namespace))
    except NameError:
        if isinstance(node, ast.JoinedStr):
            parts = [part.value if isinstance(part, ast.FormattedValue) else part for part in node.values]
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            parts = [node.left, node.right]
        else:
            return RUN_TIME_TEXT
        values = [_evaluate(part, namespace) for part in parts]
        return "".join(value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in values)
