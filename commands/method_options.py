"""Command-line flags for the guidance methods, made from their settings."""

import argparse
from typing import Any

from ..guidance.methods import METHODS, SETTING_NAMES, Method, methods_using, settings_of


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def add_method_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "guidance",
        "The default method is trajectory; --cap, --strength, --end-strength or --final-strength selects "
        "smallest-error. Brackets name the methods that use an option, with its default.",
    )
    group.add_argument("--method", choices=METHODS)
    for name in SETTING_NAMES:
        uses = {method: settings_of(method)[name] for method in methods_using(name)}
        about = next(iter(uses.values())).metadata
        users = "; ".join(method + ("" if use.default is None else f": {use.default}") for method, use in uses.items())
        kind: dict[str, Any] = {"choices": about["kind"]}
        if not isinstance(about["kind"], tuple):
            parse, metavar = {int: (int, "N"), float: (float, "X"), list: (numbers, "X,X,...")}[about["kind"]]
            kind = {"type": parse, "metavar": metavar}
        group.add_argument(f"--{name.replace('_', '-')}", help=f"{about['about']} [{users}]", **kind)


def chosen_method(args: argparse.Namespace) -> Method:
    return Method.choose(
        args.method, {name: value for name in SETTING_NAMES if (value := vars(args)[name]) is not None}
    )
