"""Sweep one guidance setting against shared controls, and write the page. Run it again, and it resumes."""

from physcorr.experiments.sweep import Sweep, run_sweep, write_report

# Three steps and four cases keep this short; a real sweep wants the default 50 and 16.
sweep = Sweep({"method": "trajectory", "weight": [0.5, 1.0], "steps": 3}, cases=4)
results = run_sweep(sweep, "weights", workers=1)
print(*results.findings(), sep="\n")
print(write_report("weights"))
