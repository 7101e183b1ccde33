"""What the benchmark's cases are written with."""

from .bench import CASES, USUAL_SIZE, Bench, Job, Unavailable, case
from .process import Failed

__all__ = ["CASES", "USUAL_SIZE", "Bench", "Failed", "Job", "Unavailable", "case"]
