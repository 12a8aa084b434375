"""The executor, and atomic, resumable result folders."""

from .atomic import atomic_folder, atomic_path, plain, refuse_existing, write_json, write_text

__all__ = ["atomic_folder", "atomic_path", "plain", "refuse_existing", "write_json", "write_text"]
