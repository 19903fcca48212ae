"""Corrects a model while it runs, and notices when it no longer predicts the rig.

An observer runs the model, and a copy of it for each group of unknowns with those nudged. The
differences between their prediction errors are the slopes for a Kalman filter on the unknowns.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ros_rl import jit
from ros_rl.estimation.predictions import DELAY, Unknown
from ros_rl.geometry.vector import Array, clip

NUDGE = 0.25
"""In spreads, like the offsets."""
# Doubt returns over these times, so that a later change is followed. A delay can change at once.
DELAY_DOUBT_S, DOUBT_S = 3.0, 30.0
NOISE_S, WATCH_S = 0.5, 0.25
# Successive errors are not independent, so each counts for less than its size says.
CAUTION = 2.0
WORSE_THAN_NOTHING = 1.5
DELAY_PLACE = DELAY.place
_NOISE, _MISSED, _MOVED = range(3)


class _State(NamedTuple):
    models: Array
    start: Array
    places: Array
    ranges: Array
    """Each unknown's spread, and its lowest and highest value."""
    groups: Array
    offsets: Array
    covariance: Array
    powers: Array
    """For each joint, running mean squares."""


class Adaptation:
    def __init__(
        self,
        vector: Array,
        groups: Sequence[Sequence[Unknown]],
        usual: float,
        alarming: float,
        enabled: bool,
    ) -> None:
        """A group has, for each joint, the unknown that acts on it.

        A good model has errors of the `usual` size, from which nothing is learned. Errors under the
        `alarming` size are no mismatch.
        """
        unknowns = sorted({unknown for group in groups for unknown in group})
        self.models = np.tile(vector, (1 + len(groups), 1))
        """The present model's vector, then each group's nudged copy."""
        self.errors = np.zeros((2 + len(groups), len(groups[0])))
        """By model and joint, for the observer to fill. The last row is that of no model at all."""
        self.mismatch = 0.0
        """Above 1 when, on some joint, the model predicts clearly worse than none."""
        self._sizes, self._enabled = (usual, alarming), enabled
        self._state = _State(
            self.models,
            vector.copy(),
            np.array([unknown.place for unknown in unknowns]),
            np.array([unknown[1:] for unknown in unknowns]),
            np.array([[unknowns.index(unknown) for unknown in group] for group in groups]),
            np.zeros(len(unknowns)),
            np.eye(len(unknowns)),
            np.zeros((len(groups[0]), 3)),
        )
        self._learn = jit.kernel(_learn)
        self.learn(1e-6, 0.0)

    def learn(self, dt: float, weight: float) -> None:
        """Takes in `errors`, as a share `weight` of a fresh measurement."""
        weight *= self._enabled
        self.mismatch = self._learn(self._state, self.errors, *self._sizes, dt, weight)


def _learn(
    state: _State, errors: Array, usual: float, alarming: float, dt: float, weight: float
) -> float:
    offsets, covariance, groups = state.offsets, state.covariance, state.groups
    count, mismatch = len(offsets), 0.0
    slopes, gains, moved = np.zeros(count), np.zeros(count), np.zeros(count)
    for joint in range(errors.shape[1]):
        error, power = errors[0, joint], state.powers[joint]
        power[_NOISE] += (error * error - power[_NOISE]) * dt / NOISE_S
        power[_MISSED] += (error * error - power[_MISSED]) * dt / WATCH_S
        power[_MOVED] += (errors[-1, joint] ** 2 - power[_MOVED]) * dt / WATCH_S
        tolerated = WORSE_THAN_NOTHING * power[_MOVED] + alarming * alarming
        mismatch = max(mismatch, power[_MISSED] / tolerated)
        excess = 1.0 - usual * usual / max(power[_MISSED], 1e-30)
        if weight == 0.0 or excess <= 0.0:
            continue
        # A knock is one large error, and so is not taken for a wrong model.
        variance = (
            CAUTION * max(power[_NOISE], 0.25 * error * error, usual * usual) / (weight * excess)
        )
        for i in range(count):
            slopes[i] = 0.0
        for group in range(len(groups)):
            slopes[groups[group, joint]] = (errors[1 + group, joint] - error) / NUDGE
        for i in range(count):
            gains[i] = 0.0
            for k in range(count):
                gains[i] += covariance[i, k] * slopes[k]
            variance += slopes[i] * gains[i]
            error += slopes[i] * moved[i]
        for i in range(count):
            moved[i] -= gains[i] * error / variance
            for k in range(count):
                covariance[i, k] -= gains[i] * gains[k] / variance

    for i in range(count):
        place, spread = state.places[i], state.ranges[i, 0]
        doubt_s = DELAY_DOUBT_S if place == DELAY_PLACE else DOUBT_S
        covariance[i, i] += max(1.0 - covariance[i, i], 0.0) * dt / doubt_s
        value = state.start[place] + spread * (offsets[i] + moved[i])
        value = clip(value, state.ranges[i, 1], state.ranges[i, 2])
        offsets[i] = (value - state.start[place]) / spread
        for model in range(len(state.models)):
            state.models[model, place] = value
    for group in range(len(groups)):
        for i in groups[group]:
            place = state.places[i]
            state.models[1 + group, place] = state.models[0, place] + NUDGE * state.ranges[i, 0]
    return mismatch


def drifting(vector: Array, place: int, spread: float = 0.15) -> Unknown:
    """A positive constant that may halve or double."""
    return Unknown(place, spread * vector[place], 0.5 * vector[place], 2.0 * vector[place])
