"""Tables, plots, overlays and the HTML page. Only the tables load with the package: the rest import slowly."""

from .tables import format_table, format_value, write_csv

__all__ = ["format_table", "format_value", "write_csv"]
