"""The time that a search has left, and how far it has come."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Clock:
    deadline: float = math.inf  # as `time.monotonic` counts
    report: Callable[[float], None] = lambda share: None  # takes the share of the work done
    _stops: list[float] = field(default_factory=list)  # shared with its parts

    def has_run_out(self) -> bool:
        """Ask only where work will be skipped if it has."""
        if (now := time.monotonic()) >= self.deadline:
            self._stops.append(now)
        return now >= self.deadline

    @property
    def was_cut_short(self) -> bool:
        return bool(self._stops)

    def part(self, start: float, end: float) -> "Clock":
        """For the work between these two shares. A first part leaves time for the others."""
        now = time.monotonic()
        deadline = now + (self.deadline - now) * (end - start) / (1 - start)
        return Clock(
            deadline, lambda share: self.report(start + share * (end - start)), self._stops
        )
