"""Shell completion. Click writes the scripts, and this puts one where the shell looks."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.shell_completion import get_completion_class

from quadrangle import files, terminal

F = TypeVar("F", bound=Callable[..., Any])


def options(command: F) -> F:
    flag: dict[str, Any] = {"is_flag": True, "expose_value": False}
    show = click.option("--show-completion", callback=_show, help="Print the completion script for $SHELL.", **flag)
    install = click.option("--install-completion", callback=_install, help="Install completion for $SHELL.", **flag)
    return show(install(command))


def _script(context: click.Context) -> tuple[str, str]:
    shell = Path(os.environ.get("SHELL", "")).name
    if (kind := get_completion_class(shell)) is None:
        raise click.UsageError("There is completion for bash, zsh and fish. Set SHELL to one of them.")
    return shell, kind(context.command, {}, "quadrangle", "_QUADRANGLE_COMPLETE").source()


def _show(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        print(_script(context)[1])
        context.exit()


def _install(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if not wanted:
        return
    shell, script = _script(context)
    folder = files.config_folder() if shell != "fish" else Path.home() / ".config/fish/completions"
    files.write(path := folder / f"quadrangle.{shell}", script.encode())
    start_up, line = Path.home() / f".{shell}rc", f"\nsource {shlex.quote(str(path))}\n".encode()
    if shell != "fish" and not (start_up.exists() and line in start_up.read_bytes()):
        with start_up.open("ab") as file:
            file.write(line)
    terminal.say(f"Wrote {path}. Completion works in a new terminal.")
    context.exit()
