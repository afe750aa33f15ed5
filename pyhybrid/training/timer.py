"""When a run has to save in the middle of an epoch, and when to pause."""

import math
import time

import numpy as np

from pyhybrid.ranks import World

SECONDS_BETWEEN_SAVES = 600.0


class Timer:
    def __init__(self, minutes: float | None) -> None:
        self.saved = time.monotonic()
        self.deadline = self.saved + 60 * (minutes or math.inf)
        self.signalled = False

    def signal(self) -> None:
        self.signalled = True

    def due(self, world: World) -> tuple[bool, bool]:
        """Whether any rank wants a save, and a pause; so that all do it at the same step."""
        now = time.monotonic()
        wishes = now - self.saved >= SECONDS_BETWEEN_SAVES, self.signalled or now >= self.deadline
        save, pause = world.add(np.array(wishes, float))
        return bool(save), bool(pause)
