"""A markdown-it plugin that bounds the rules whose work or result would otherwise outgrow the text."""

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote
from markdown_it.rules_core import StateCore
from mdit_py_plugins.dollarmath.index import math_block_dollar

# The lines of a quote that may lack their `>`. The quote ends after that many.
_MAX_LAZY_LINES = 20
_MAX_MATH_LINES = 100
# How much of their addresses and titles a page's links may repeat, as links to one reference do.
_MAX_REPEATED_ADDRESS_CHARS = 1_000_000
_BLOCKS_THAT_A_QUOTE_ENDS = ["paragraph", "reference", "blockquote", "list"]
_parse_unbounded_math = math_block_dollar(allow_blank_lines=True)


def install_plugin(parser: MarkdownIt) -> None:
    """Add the bounds to a parser that has the plugin for mathematics."""
    parser.block.ruler.at("blockquote", _parse_quote, {"alt": _BLOCKS_THAT_A_QUOTE_ENDS})
    parser.block.ruler.at("math_block", _parse_math)
    parser.core.ruler.push("repeated_addresses", _limit_repeated_addresses)


def _parse_quote(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse a block quote. Unbounded, each quote reads up to the next blank line, even if it ends early."""
    if silent or not _has_quote_mark(state, start_line):
        return blockquote(state, start_line, end_line, silent)
    lazy_lines = 0
    line = start_line
    while line < end_line and lazy_lines < _MAX_LAZY_LINES and not state.isEmpty(line):
        lazy_lines += not _has_quote_mark(state, line)
        line += 1
    return blockquote(state, start_line, line if lazy_lines == _MAX_LAZY_LINES else end_line, silent)


def _has_quote_mark(state: StateBlock, line: int) -> bool:
    """Return whether a line starts with `>`."""
    return state.src.startswith(">", state.bMarks[line] + state.tShift[line])


def _parse_math(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse a `$$` block. Unbounded, each one that is never closed reads the rest of the page."""
    return _parse_unbounded_math(state, start_line, min(end_line, start_line + _MAX_MATH_LINES), silent)


def _limit_repeated_addresses(state: StateCore) -> None:
    """Empty the addresses and titles that links repeat beyond the limit. Each keeps its first use.

    A short link to a reference stands for all of that reference's address, so a small page could hold gigabytes.
    """
    seen_values = set()
    repeated_chars = 0
    for block in state.tokens:
        for token in block.children or ():
            for name, value in token.attrs.items():
                if value in seen_values:
                    repeated_chars += len(str(value))
                    token.attrs[name] = value if repeated_chars <= _MAX_REPEATED_ADDRESS_CHARS else ""
                seen_values.add(value)
