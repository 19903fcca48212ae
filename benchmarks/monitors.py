"""How soon the rig stops for a jam or a wrong sign, and whether it ever stops for nothing."""

import argparse
import sys
from functools import partial
from itertools import product
from math import radians
from pathlib import Path

import numpy as np

from ros_rl.errors import UserError
from ros_rl.procedures.excitation import excite
from ros_rl.settings.rig import load_rig
from ros_rl.sim.lockstep import Simulation
from ros_rl.sim.scenarios import SCENARIOS

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from rough import OPEN_LOOP, ROUGH, Trial

SERVO_RIGS, WHEEL_RIGS = ("gimbal", "leveller", "pan_tilt"), ("wheels", "pendulum")


def false_stops(seeds, seconds):
    groups = {
        "every preset and scenario": product(
            SERVO_RIGS + WHEEL_RIGS, ("cem", "pid", "gaussian"), SCENARIOS, [""]
        ),
        "turntable, shaker, thrown base, unreachable targets": product(
            SERVO_RIGS + WHEEL_RIGS, ("cem", "pid"), ROUGH, [""]
        ),
        "servos with a fifth of the dead band and backlash": product(
            ["gimbal"], ("cem", "pid"), ("sway", *ROUGH), ["fine"]
        ),
        "actuators 25% further off, and 20 ms more delay": product(
            ("gimbal", "wheels"), ("cem", "pid"), ("step", "handheld", "track"), ["drifted"]
        ),
        "learners exploring, one of them from zero weights": product(
            ("gimbal", "pan_tilt", *WHEEL_RIGS),
            ("gaussian learning", "actor learning"),
            ["still"],
            [""],
        ),
        "random commands, chirps and teleop": product(
            ("gimbal", *WHEEL_RIGS), OPEN_LOOP, ("still", "handheld"), [""]
        ),
        "the same, on servos 40% slower than the rig file says": product(
            ["gimbal"], OPEN_LOOP, ["still"], ["slow"]
        ),
    }
    print("| healthy rigs | runs | e-stops |\n| --- | --- | --- |")
    for label, cases in groups.items():
        runs = stops = 0
        for (rig, driver, situation, hardware), seed in product(cases, seeds):
            try:
                trial = Trial(rig, driver, situation, seed, hardware)
            except UserError:
                continue  # This rig cannot do that scenario.
            ran = trial.run(seconds, lambda trial=trial: trial.stopped)
            runs += 1
            if trial.stopped:
                stops += 1
                case = (rig, driver, situation, hardware, seed)
                print(*case, f"at {ran:.1f} s:", trial.stopped, file=sys.stderr)
        print(f"| {label} | {runs} | {stops} |", flush=True)
    rigs = [load_rig(name) for name in SERVO_RIGS + WHEEL_RIGS]
    stops = [excitation_stops(rig, seed) for rig in rigs for seed in seeds]
    print(f"| `identify`'s excitation | {len(stops)} | {sum(stops)} |", flush=True)


def excitation_stops(rig, seed):
    try:
        excite(Simulation.of(rig, seed), lambda _: None)
    except UserError as error:
        print(rig.name, seed, error, file=sys.stderr)
        return True
    return False


def jam(rig, driver, situation, seed, step=False):
    """Seconds from the command's passing 5°, or a wheel's new target, to the e-stop."""
    trial = Trial(rig, driver, situation, seed)
    trial.run(2.0 + seed % 7 / 7)
    joint = seed % len(trial.rig.joints)
    trial.mechanism.jam(joint)
    start = trial.supervisor.applied.setpoints[joint]
    if step:
        trial.aim(*(6.0 * (np.arange(3) == trial.rig.axes[joint])))

    def moved():
        return abs(trial.supervisor.applied.setpoints[joint] - start) > radians(5)

    if trial.rig.servos:
        trial.run(10.0, lambda: moved() or trial.stopped)
    return trial.run(10.0, lambda: trial.stopped)


jam_and_step = partial(jam, step=True)


def miswired(rig, driver, hardware, seed):
    trial = Trial(rig, driver, "hold" if rig == "pendulum" else "still", seed, hardware)
    if rig != "pendulum":
        trial.aim(10, -7, 4)
    return trial.run(10.0, lambda: trial.stopped)


def detections(seeds):
    rows = {
        "jammed servo, still base, 6° step": (jam_and_step, SERVO_RIGS, "still"),
        "jammed servo, `step`": (jam, SERVO_RIGS, "step"),
        "jammed servo, `track`": (jam, SERVO_RIGS, "track"),
        "jammed servo, `sway`, 6° step": (jam_and_step, SERVO_RIGS, "sway"),
        "jammed servo, `sway`": (jam, SERVO_RIGS, "sway"),
        "jammed servo, `handheld`": (jam, SERVO_RIGS, "handheld"),
        "stalled wheel, 6° step": (jam_and_step, ["wheels"], "still"),
        "reversed servo, 10° step": (miswired, SERVO_RIGS, "reversed"),
        "reversed wheel, 10° step or a swing": (miswired, WHEEL_RIGS, "reversed"),
        "swapped channels, 10° step": (miswired, (*SERVO_RIGS, "wheels"), "swapped"),
    }
    print("\n| fault | controller | within 1 s | within 10 s | median, s |")
    print("| --- | --- | --- | --- | --- |")
    for (label, (trial, rigs, case)), driver in product(rows.items(), ("cem", "pid")):
        times = np.array([trial(rig, driver, case, seed) for rig in rigs for seed in seeds])
        counts = (f"{np.sum(times < limit)} of {len(times)}" for limit in (1.0, 10.0))
        median = f"{np.median(times):.2f}" if np.median(times) < 10 else "-"
        print(f"| {label} | `{driver}` | {' | '.join(counts)} | {median} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--first-seed", type=int, default=2000)
    options = parser.parse_args()
    first = options.first_seed
    false_stops(range(first, first + (1 if options.quick else 2)), 10 if options.quick else 20)
    detections(range(first, first + (2 if options.quick else 6)))
