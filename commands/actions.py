"""Commands that have several actions, such as `reward score` and `reward fit`."""

import argparse
from dataclasses import fields, replace
from typing import Any


def add_actions(parser: argparse.ArgumentParser, **summaries: str) -> list[argparse.ArgumentParser]:
    """A parser for each action; `args.action` names the chosen one."""
    add = parser.add_subparsers(dest="action", required=True).add_parser
    return [add(name, help=text, description=text, allow_abbrev=False) for name, text in summaries.items()]


def filled[Settings: Any](defaults: Settings, args: argparse.Namespace) -> Settings:
    """A dataclass, with each field replaced by the flag of its name if that was given."""
    given = {field.name: getattr(args, field.name, None) for field in fields(defaults)}
    return replace(defaults, **{name: value for name, value in given.items() if value is not None})
