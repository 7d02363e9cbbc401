"""The homotopy's steps in floats: on the whole of a form, or on a working set of a wide one."""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.certify import shadow
from pathtrace.certify.forms import penalty_error
from pathtrace.certify.model import guarded
from pathtrace.engines.line import kernels, screening
from pathtrace.engines.line.screening import WorkingSet
from pathtrace.enumeration.records import PathLog
from pathtrace.programs.box import BoxProgram

# This only steers: a form with no more entries is not screened.
_FEW_ENTRIES = 256


def float_steps(line: BoxProgram, pattern: IntArray) -> "FloatSteps":
    form = line.form
    is_wide = form.rounded.factor is not None or form.size > 2 * form.rank
    return (ScreenedSteps if is_wide and form.size > _FEW_ENTRIES else FloatSteps)(line, pattern)


def saturation(line: BoxProgram) -> int:
    """The size of a support that fits perfectly at τ = 0. It is −1 if there is a ridge or a weight there."""
    return -1 if line.rho[0] or any(line.weights[0]) else line.form.rank - line.form.held_count


class FloatSteps:
    """The kernels' state. It shares the pattern, and factorises again when someone else has changed it."""

    def __init__(self, line: BoxProgram, pattern: IntArray) -> None:
        form, size = line.form.rounded, line.form.size
        self.line, self.pattern = line, pattern
        shift = guarded(line.rho[0]) * form.ridge
        weights = line.rounded_weights(line.weights)
        self.usable = bool(np.isfinite(weights).all() and np.isfinite(shift).all())
        room = size if line.rho[0] else min(size, line.form.rank + 1)
        self.saturation = saturation(line)
        self.state = kernels.HomotopyState(
            c=form.c,
            shift=shift,
            norms=np.sqrt(form.diagonal + shift),
            weights=weights,
            error=float(form.error),
            penalty_error=penalty_error(0),
            free=line.free,
            positive=line.form.positive,
            pattern=pattern,
            support=np.empty(room, dtype=int),
            factor=np.empty((room, room)),
            inverse_diagonal=np.empty(room),
            z=np.empty((2, room)),
            u=np.empty((2, size)),
            slacks=np.empty((4, 2 * size)),
            work=np.empty(room),
            residuals=np.empty((2, 3)),
            tally=np.zeros(2, dtype=int),
            history=np.zeros(3),
        )
        self.log = np.empty((1 if shadow.is_on() else 1024, 4))
        self._factorised = b""

    def holds_at(self, tau: Fraction) -> bool:
        """Whether every slack is proved positive at τ."""
        if not self.usable:
            return False
        self._catch_up()
        return self._holds_at(float(guarded(tau)))

    def advance(self, log: PathLog) -> int:
        """Log the knots that one call of the kernel proves, and return its reason for stopping."""
        if not self.usable:
            return kernels.DOUBT
        self._catch_up()
        outcome = self._advance()
        self._factorised = self.pattern.tobytes()
        state = self.state
        knots, radii, entries, changes = self.log[: state.tally[kernels.LOGGED]].T.tolist()
        log.extend(knots, radii, [1] * len(knots), entries, changes)
        if outcome == kernels.DOUBT and state.history[kernels.APPENDS] > state.tally[kernels.COUNT]:
            self._restart()  # removals loosen the bounds, so a fresh factor may settle it
            return kernels.PAUSED
        return outcome

    def _catch_up(self) -> None:
        if self._factorised != self.pattern.tobytes():
            self._restart()
            self._factorised = self.pattern.tobytes()

    def _restart(self) -> None:
        self._Q = self.line.form.rounded.whole()
        kernels.restart(self.state, self._Q)

    def _holds_at(self, tau: float) -> bool:
        return kernels.holds_at(self.state, self._Q, tau)

    def _advance(self) -> int:
        return kernels.advance(self.state, self._Q, self.saturation, self.log, kernels.trail_for(0, 0))


class ScreenedSteps(FloatSteps):
    """The kernels see the working set alone. A run of their steps counts once the other entries are proved."""

    def __init__(self, line: BoxProgram, pattern: IntArray) -> None:
        super().__init__(line, pattern)
        self.log = self.log[: screening.RUN]
        self._whole = self.state
        with np.errstate(all="ignore"):
            self._working = WorkingSet(line.form.rounded, self._whole)
        self._suspects = np.zeros(len(pattern), dtype=bool)

    def _restart(self) -> None:
        self._choose()
        kernels.restart(self.state, self._working.block)

    def _holds_at(self, tau: float) -> bool:
        while kernels.holds_at(self.state, self._working.block, tau):
            trail = kernels.trail_for(1, len(self.state.c))
            kernels.mark_point(self.state, trail, tau)
            if self._proves(trail):
                return True
            self._choose()
        return False

    def _advance(self) -> int:
        """A run that an entry outside the working set may have cut short is taken back, and that entry gets a place."""
        self._choose()
        state, entries = self.state, self._working.entries
        saved = [(part, part.copy()) for part in _changing(state)]
        trail = kernels.trail_for(len(self.log), len(entries))
        outcome = kernels.advance(state, self._working.block, self.saturation, self.log, trail)
        knots = state.tally[kernels.LOGGED]
        pieces = knots + (outcome == kernels.END)
        if pieces and not self._proves(kernels.Trail(*(part[:pieces] for part in trail))):
            for part, values in saved:
                part[...] = values
            state.tally[kernels.LOGGED] = 0
            return kernels.PAUSED
        self._suspects[:] = False
        self.pattern[entries] = state.pattern
        self.log[:knots, kernels.ENTRY] = entries[self.log[:knots, kernels.ENTRY].astype(int)]
        return outcome

    def _proves(self, trail: kernels.Trail) -> bool:
        """Whether the entries outside the working set stay at 0. Those that may not become suspects."""
        with np.errstate(all="ignore"):
            unproved = self._working.unproved(trail, self.state)
        self._suspects |= unproved
        return not unproved.any()

    def _choose(self) -> None:
        """Choose the working set afresh, and give the state its data."""
        self._working.choose((self.pattern != 0) | self._whole.free | self._suspects)
        self.state = screening.restricted(self._whole, self._working.entries)


def _changing(state: kernels.HomotopyState) -> list[FloatArray | IntArray]:
    """Views of all that a step changes and the next step reads, but for the pattern."""
    count = state.tally[kernels.COUNT]
    return [state.factor[:count, :count], state.support, state.inverse_diagonal, state.z, state.tally, state.history]
