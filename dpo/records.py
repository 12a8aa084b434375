"""Telling a repeated command, which resumes, from another one that would replace its results."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..runs import refuse_existing


def refuse_other_results(record: Path, identity: str, others: Sequence[Path], overwrite: bool) -> None:
    """Raise if any of these files exists, unless the JSON `record` shows that the same command made them."""
    try:
        if json.loads(record.read_bytes())["identity"] == identity:
            return
    except OSError, ValueError, KeyError, TypeError:
        pass
    refuse_existing([record, *others], overwrite)
