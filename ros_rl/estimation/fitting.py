"""Fits a rig's model to a recording of its IMU and its commands."""

from math import degrees
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from ros_rl.errors import UserError
from ros_rl.estimation.predictions import (
    DELAY,
    BodyPredictions,
    ServoPredictions,
    Unknown,
    model_vector,
)
from ros_rl.estimation.recording import Recording
from ros_rl.estimation.windows import cut_windows
from ros_rl.geometry.vector import Array
from ros_rl.settings.model import FitQuality, Model
from ros_rl.settings.rig import Rig

Predictions = ServoPredictions | BodyPredictions

HELD_OUT_EVERY = 4
MAX_UNEXPLAINED = 0.15
MIN_MOTION = 0.02
RESIDUAL_MUST_SAVE = 0.03
# Dead bands make the error rough, so slopes are taken across this share of each spread.
SLOPE_STEP = 0.1
MAX_ROUNDS = 15
PRIOR_WEIGHT = 2.0


def fit_model(rig: Rig, recording: Recording, start: Model | None = None) -> Model:
    """The model that predicts the recording best, with `start`'s PID gains; or a refusal."""
    start = start or Model.nominal(rig)
    kind = ServoPredictions if rig.servos else BodyPredictions
    windows = cut_windows(rig, recording, kind.window_s)
    held = np.arange(len(windows.times)) % HELD_OUT_EVERY == HELD_OUT_EVERY - 2
    fitted, held_out = kind(rig, windows[~held]), kind(rig, windows[held])
    _require_motion(rig, fitted, held_out)

    before = model_vector(rig, start)
    plain = model_vector(rig, start.model_copy(update={"residual": {}}))
    unknowns = [*fitted.unknowns(plain), DELAY]
    plain = _descend(fitted, _best_delay(fitted, plain), unknowns)
    learned = _descend(fitted, plain, unknowns + fitted.weights())
    without = _rms(held_out.errors(plain))
    helps = _rms(held_out.errors(learned)) < (1 - RESIDUAL_MUST_SAVE) * without
    best = learned if helps else plain
    _require_fit(rig, held_out, best)

    quality = FitQuality(
        seconds=len(windows.times) * kind.window_s,
        error=degrees(_rms(held_out.errors(best))),
        error_without_residual=degrees(without),
        error_before=degrees(_rms(held_out.errors(before))),
        motion=degrees(_rms(held_out.motion)),
    )
    fields = {"rig": rig.name, "delay_ms": 1000 * best[-1] - rig.link.lead_ms, "fit": quality}
    model = Model(pid=start.pid, **fields, **fitted.fields(best))
    return Model.model_validate(rounded(model.model_dump()))


def rounded(value: Any) -> Any:
    """Four figures are more than is known, and keep a model file readable."""
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, tuple):
        return tuple(map(rounded, value))
    return float(f"{value:.4g}") if isinstance(value, float) else value


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(np.nan_to_num(values).clip(-1e3, 1e3)))))


def _best_delay(predictions: Predictions, vector: Array) -> Array:
    """Of the starting points, the delay is the one that can lead a descent astray."""
    trials = [np.append(vector[:-1], delay) for delay in np.arange(0.005, DELAY.high, 0.01)]
    return min([vector, *trials], key=lambda trial: _rms(predictions.errors(trial)))


def _descend(predictions: Predictions, start: Array, unknowns: list[Unknown]) -> Array:
    """Least squares that gives knocks little weight, and leaves alone what the data cannot see."""
    places = [unknown.place for unknown in unknowns]
    spread, low, high = np.array([unknown[1:] for unknown in unknowns]).T
    origin = start[places].clip(low, high)
    noise = 0.02 * _rms(predictions.motion)

    def vector(offsets: Array) -> Array:
        changed = start.copy()
        changed[places] = (origin + spread * offsets).clip(low, high)
        return changed

    def residuals(offsets: Array) -> Array:
        errors = np.nan_to_num(predictions.errors(vector(offsets)).ravel()).clip(-1e3, 1e3) / noise
        return np.append(errors / (1.0 + 0.25 * errors**2) ** 0.25, offsets / PRIOR_WEIGHT)

    def slopes(offsets: Array) -> Array:
        steps = SLOPE_STEP * np.eye(len(offsets))
        columns = [residuals(offsets + step) - residuals(offsets - step) for step in steps]
        return np.transpose(columns) / (2 * SLOPE_STEP)

    bounds = ((low - origin) / spread - 1e-9, (high - origin) / spread + 1e-9)
    zero = np.zeros(len(unknowns))
    result = least_squares(
        residuals, zero, slopes, bounds, method="dogbox", ftol=2e-3, max_nfev=2 * MAX_ROUNDS
    )
    return vector(result.x)


def _require_motion(rig: Rig, *parts: Predictions) -> None:
    for joint, name in enumerate(rig.joint_names):
        if min(_rms(part.motion[..., joint]) for part in parts) < MIN_MOTION:
            raise UserError(
                f"{name} hardly moved, so it cannot be fitted; check its power and wiring, "
                "or record more motion"
            )


def _require_fit(rig: Rig, held_out: Predictions, vector: Array) -> None:
    errors = held_out.errors(vector)
    for joint, name in enumerate(rig.joint_names):
        error, motion = _rms(errors[..., joint]), _rms(held_out.motion[..., joint])
        if error > MAX_UNEXPLAINED * motion:
            raise UserError(
                f"the fit is poor: on data that it was not fitted to, it misses {name} by "
                f"{degrees(error):.2f}{held_out.unit}, which is {error / motion:.0%} of its motion "
                f"(the limit is {MAX_UNEXPLAINED:.0%}); keep the base still, and check the rig "
                "file with `ros-rl calibrate`"
            )
