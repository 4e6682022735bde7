"""Whether thousands of cancels and connections leave anything behind in a process."""

from myra_bench.soak.result import SoakResult, figures, render
from myra_bench.soak.run import run

__all__ = ["SoakResult", "figures", "render", "run"]
