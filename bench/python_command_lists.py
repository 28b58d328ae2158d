"""Prints the commands and flags in a Python program's own parser, as command_lists.sh does."""

import argparse
import importlib
import optparse
import sys
from collections.abc import Iterable
from typing import Any


def show(path: str, flags: Iterable[str]) -> None:
    if path:
        print("command", path)
    for flag in flags:
        print("flag", flag, path)


def show_optparse(path: str, parser: Any) -> None:
    show(path, (name for option in parser.option_list_all if option.help != optparse.SUPPRESS_HELP
                for name in str(option).split("/")))


def show_argparse(path: str, parser: argparse.ArgumentParser) -> None:
    shown = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    show(path, (name for action in shown for name in action.option_strings))
    for action in shown:
        if isinstance(action, argparse._SubParsersAction):
            for child in {id(child): child for child in action.choices.values()}.values():
                name = next(name for name, one in action.choices.items() if one is child)
                show_argparse(f"{path} {name}".strip(), child)


def show_click(path: str, command: Any) -> None:
    show(path, (name for parameter in command.params
                for name in parameter.opts + parameter.secondary_opts if name.startswith("-")))
    for name, child in getattr(command, "commands", {}).items():
        show_click(f"{path} {name}".strip(), child)


def main(program: str) -> None:
    if program == "pip":
        commands = importlib.import_module("pip._internal.commands")
        for name in commands.commands_dict:
            show_optparse(name, commands.create_command(name).parser)
    elif program == "pipx":
        parser = importlib.import_module("pipx.main").get_command_parser()
        show_argparse("", parser[0] if isinstance(parser, tuple) else parser)
    elif program == "meson":
        mesonmain = importlib.import_module("mesonbuild.mesonmain")
        show_argparse("", mesonmain.CommandLineParser().parser)
    else:
        show_click("", importlib.import_module("flask.cli").cli)


if __name__ == "__main__":
    main(sys.argv[1])
