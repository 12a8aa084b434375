"""The executor, and atomic, resumable result folders."""

from .atomic import atomic_folder, atomic_path, check_outputs, plain, refuse_existing, write_json, write_text
from .executor import Executor, Outcome, run_all

__all__ = [
    "Executor",
    "Outcome",
    "atomic_folder",
    "atomic_path",
    "check_outputs",
    "plain",
    "refuse_existing",
    "run_all",
    "write_json",
    "write_text",
]
