"""The executor, and atomic, resumable result folders."""

from .atomic import atomic_folder, atomic_path, plain, write_json, write_text
from .executor import Executor, Outcome, run_all, say
from .memory import enough_memory
from .outputs import claim, claim_files, refuse_existing, refuse_unwritable

__all__ = [
    "Executor",
    "Outcome",
    "atomic_folder",
    "atomic_path",
    "claim",
    "claim_files",
    "enough_memory",
    "plain",
    "refuse_existing",
    "refuse_unwritable",
    "run_all",
    "say",
    "write_json",
    "write_text",
]
