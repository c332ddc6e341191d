"""Lower rates for a board that is hot or cannot keep up. The patrol itself is never slowed."""

from collections import deque
from statistics import fmean

from emberhawk.board import Temperature
from emberhawk.messages import Problem

MAX_SLOWDOWN = 4
COOLED_DEGREES = 5.0  # how far a hot board must cool before it counts as cool again
OVER_S = 5  # the load is the mean over this long
OVERLOADED = 0.9
RELAXED = 0.35  # halving the slowdown doubles the load, which must stay under OVERLOADED


class Throttle:
    """Decides the slowdown from the board's temperature and the share of time that frames take."""

    def __init__(self) -> None:
        self._hot_at: float | None = None
        self._for_load = 1
        self._busy: deque[float] = deque(maxlen=OVER_S)

    @property
    def slowdown(self) -> int:
        """What the rates of the gate and of bursts are divided by."""
        return self._for_load if self._hot_at is None else MAX_SLOWDOWN

    def update(self, busy_share: float, board: Temperature | None) -> None:
        """Call it once a second, with the share of that second that went to frames."""
        limit = 0 if self._hot_at is None else COOLED_DEGREES
        self._hot_at = board.celsius if board and board.headroom <= limit else None
        self._busy.append(busy_share)
        load = fmean(self._busy)
        if len(self._busy) < OVER_S or RELAXED <= load <= OVERLOADED:
            return
        wanted = self._for_load * 2 if load > OVERLOADED else self._for_load // 2
        if 1 <= wanted <= MAX_SLOWDOWN:
            self._for_load = wanted
            self._busy.clear()

    def problem(self) -> Problem | None:
        effect = f"rates are lowered to 1/{self.slowdown}"
        if self._hot_at is not None:
            return Problem.warning("board", "board_hot", f"at {self._hot_at:.0f} °C; {effect}")
        if self._for_load > 1:
            return Problem.warning("board", "board_overloaded", f"cannot keep up; {effect}")
        return None
