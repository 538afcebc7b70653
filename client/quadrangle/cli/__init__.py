"""The `quadrangle` command line.

A command's docstring is its `--help` text.
"""

import sys

import click

from quadrangle import terminal
from quadrangle.cli import (
    account,
    agents,
    completion,
    forgetting,
    imports,
    items,
    memory,
    nodes,
    privacy,
    review,
    teams,
    vaults,
)
from quadrangle.cli.output import DETAILED_EXIT_CODES, Command, OutputOptions, print_notice
from quadrangle.errors import QuadrangleError


class _CommandGroup(Command, click.Group):
    """A group that takes the shared output options, as each of its commands does."""


@click.group(cls=_CommandGroup, no_args_is_help=True)
@completion.show_option
@completion.install_option
def app() -> None:
    """Work with your memory and your teams' vaults.

    Commands use QUADRANGLE_URL and QUADRANGLE_TOKEN, or else what `login` saved.
    """


for module in (account, agents, forgetting, imports, items, memory, nodes, privacy, review, teams, vaults):
    for command in module.COMMANDS:
        app.add_command(command)


def main() -> None:
    """Run the command line, and turn an error into a message and an exit status."""
    options = OutputOptions()
    try:
        app(obj=options, prog_name="quadrangle")
    except (QuadrangleError, OSError) as error:
        problem = error.problem if isinstance(error, QuadrangleError) else {"code": "invalid", "detail": str(error)}
        if options.as_json:
            terminal.print_json(problem)
        else:
            print_notice(f"quadrangle: {error}")
        sys.exit(DETAILED_EXIT_CODES.get(problem["code"], 1) if options.detailed_exit_codes else 1)
