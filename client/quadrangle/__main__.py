"""The `quadrangle` command starts here, so that a hook loads none of the other commands."""

import sys


def main() -> None:
    arguments = [argument for argument in sys.argv[1:] if argument != "--json"]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from quadrangle import hooks

        hooks.main(arguments[1:])
    else:
        from quadrangle import cli

        cli.main()


if __name__ == "__main__":
    main()
