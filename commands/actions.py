"""Commands that have several actions, such as `reward score` and `reward fit`."""

import argparse
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeVar

Settings = TypeVar("Settings", bound=Any)


def add_actions(parser: argparse.ArgumentParser, *actions: Callable) -> list[argparse.ArgumentParser]:
    """A parser for each function, which gives it its name and its help; `args.act` is the chosen one."""
    choices, parsers = parser.add_subparsers(dest="action", required=True), []
    for act in actions:
        name = act.__name__.lstrip("_")
        parsers.append(choices.add_parser(name, help=act.__doc__, description=act.__doc__, allow_abbrev=False))
        parsers[-1].set_defaults(act=act)
    return parsers


def filled(defaults: Settings, args: argparse.Namespace) -> Settings:
    """A dataclass, with each field replaced by the flag of its name if that was given."""
    given = {field.name: getattr(args, field.name, None) for field in fields(defaults)}
    return replace(defaults, **{name: value for name, value in given.items() if value is not None})
