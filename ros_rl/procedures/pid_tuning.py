"""Tunes the PID on a model: the least error over all scenarios that still settles after drift."""

from collections.abc import Sequence
from itertools import product
from math import degrees, radians

import numpy as np
from scipy.optimize import differential_evolution

from ros_rl.estimation.fitting import rounded
from ros_rl.geometry.vector import Array
from ros_rl.link.wiring import travels
from ros_rl.plants import driven, geared
from ros_rl.plants.registry import body_plant
from ros_rl.procedures import pid_trials
from ros_rl.settings.control import PidGains
from ros_rl.settings.model import Model
from ros_rl.settings.rig import Rig

DRIFT, EXTRA_DELAY_S = 0.25, 0.02
# A gear train's spring, which the model lacks, adds about this much gain and lag to the loop.
SPRING_GAIN, SPRING_LAG_S = 1.1, 0.003
SETTLING_S, SETTLED = 3.0, radians(0.1)
SENSOR_FLOOR = radians(0.12)
POPULATION, GENERATIONS = 4, 36


def tune_pid(rig: Rig, model: Model) -> Model:
    """The same model, with tuned gains."""
    trials, gains = pid_trials.scenario_trials(rig), {}
    for index, joint in enumerate(rig.joints):
        if rig.servos:
            kind, constants = pid_trials.SERVO, model.geared_constants(joint.axis)
        else:
            kind = pid_trials.wheel_joint(body_plant(rig.plant))
            constants = model.driven_constants(rig)
        vector = np.append(constants, model.delay_s(rig))
        corners = drifted(rig, vector)
        for corner in corners[1:] if rig.servos else ():
            corner[geared.GAIN] *= SPRING_GAIN
            corner[-1] += SPRING_LAG_S
        gains[joint.axis] = tune_joint(rig, index, kind, vector, corners, trials)
    return model.model_copy(update={"pid": gains})


def drifted(rig: Rig, vector: Array) -> list[Array]:
    """A joint's model as it is, with more delay, and at the worst corners of the drift."""
    later = vector.copy()
    later[-1] += EXTRA_DELAY_S
    corners = [vector, later]
    for first, second in product((1 - DRIFT, 1 + DRIFT), repeat=2):
        corner = vector.copy()
        if rig.servos:
            corner[[geared.FREQUENCY, geared.DEAD_BAND]] *= first
            corner[[geared.DAMPING, geared.MAX_ACCELERATION, geared.MAX_RATE]] *= second
            corner[geared.BACKLASH] *= 1 + DRIFT
        else:
            # A wheel's size and the body's inertia drift apart.
            corner[driven.INERTIA : driven.PARAMETERS] *= first / (2 - first)
            corner[driven.MAX_TORQUE : driven.LAG] *= second
            corner[driven.LAG : driven.DEAD_BAND] *= 1 + DRIFT
        corners.append(corner)
    return corners


def tune_joint(
    rig: Rig,
    index: int,
    joint: pid_trials.Joint,
    vector: Array,
    corners: Sequence[Array],
    groups: Sequence[Array],
) -> PidGains:
    """Lowers the geometric mean of the groups' RMS errors, among gains that settle each corner."""
    axis, travel = rig.axes[index], travels(rig)[index]
    inertia = 1.0 if rig.servos else float(vector[driven.INERTIA + axis])
    limits = (travel.low - travel.rest, travel.high - travel.rest, travel.slew, inertia)
    kernel, settling = pid_trials.trial_kernel(joint), pid_trials.settling_trials(rig, SETTLING_S)

    def errors(trials: Array, terms: Array, model: Array) -> Array:
        out = np.empty(trials.shape[:2])
        kernel(out, trials, tuple(terms.tolist()), model, limits, axis, rig.period_s)
        return np.nan_to_num(out, nan=1e3).clip(-1e3, 1e3)

    def score(terms: Array) -> float:
        last_third = slice(-settling.shape[1] // 3, None)
        swings = [errors(settling, terms, each)[:, last_third].std(axis=1) for each in corners]
        unrest = max(np.max(swings) / SETTLED, 1.0)
        squares = (np.mean(errors(group, terms, vector) ** 2, axis=1) for group in groups)
        means = [np.sqrt(square + SENSOR_FLOOR**2).mean() for square in squares]
        return float(np.mean(np.log(means)) + np.log(unrest))

    result = differential_evolution(
        score,
        _bounds(rig, vector),
        maxiter=GENERATIONS,
        popsize=POPULATION,
        mutation=(0.4, 0.8),
        recombination=0.9,
        tol=0,
        polish=False,
        seed=0,
    )
    *rest, max_error, rest_zone = result.x.tolist()
    values = (*rest, degrees(max_error), degrees(rest_zone))
    return PidGains(**rounded(dict(zip(PidGains.model_fields, values, strict=True))))


def _bounds(rig: Rig, vector: Array) -> list[tuple[float, float]]:
    """Of `PidGains.terms`, scaled by how quick the joint is."""
    delay = vector[-1] + 0.5 * rig.period_s
    if rig.servos:
        frequency, slack = vector[geared.FREQUENCY], vector[geared.DEAD_BAND] + radians(0.1)
        lag = delay + 2 * vector[geared.DAMPING] / frequency
        gains = [(0.0, 1.5), (0.1 / lag, 1.5 / lag), (0.0, 1.5 / frequency)]
        rest = (0.45 * slack, 0.8 * slack)
        return [*gains, (0.7, 1.2), (0.0, min(2 * lag, 0.5)), (radians(2), radians(30)), rest]
    gains = [(0.0, min(0.2 / delay**2, 1e4)), (0.0, min(0.005 / delay**3, 1e5)), (0.0, 0.7 / delay)]
    return [*gains, (0.0, 1.5), (0.0, 0.3), (radians(3), radians(60)), (0.0, 0.0)]
