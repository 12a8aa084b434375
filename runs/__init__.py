"""The executor, and atomic, resumable result folders."""

from .atomic import atomic_folder, atomic_path, plain, write_json, write_text
from .executor import Executor, Outcome, run_all, say
from .outputs import claim, claim_files, refuse_existing

__all__ = [
    "Executor",
    "Outcome",
    "atomic_folder",
    "atomic_path",
    "claim",
    "claim_files",
    "plain",
    "refuse_existing",
    "run_all",
    "say",
    "write_json",
    "write_text",
]
