import argparse
import sys


def main(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    """The arguments are Hydra's."""
    from harness.app.command_line import run_command

    sys.argv = [parser.prog]
    run_command(argv)
    return 0
