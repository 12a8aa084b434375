from .analysis import Verdict as Verdict
from .files import read_sweep as read_sweep
from .results import SweepResults as SweepResults
from .results import read_results as read_results
from .running import run_sweep as run_sweep
from .spec import Sweep as Sweep
from .writeup import write_report as write_report
