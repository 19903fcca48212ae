"""How well and how fast `identify` fits, and how its PID compares with one tuned on the truth."""

import argparse
import time

import numpy as np
from controllers import SCENARIOS, beside, errors
from identified import FRESH_SEEDS, identified, print_table, trial

from ros_rl.estimation.fitting import fit_model
from ros_rl.geometry.vector import clip
from ros_rl.plants.servo import drive
from ros_rl.procedures import pid_trials
from ros_rl.procedures.excitation import excite
from ros_rl.procedures.pid_tuning import drifted, tune_joint, tune_pid
from ros_rl.settings.model import Model
from ros_rl.settings.rig import load_rig
from ros_rl.sim.hardware import draw_hardware
from ros_rl.sim.lockstep import Simulation

TRUE_SUBSTEPS = 3


def fits(seeds) -> None:
    rows = []
    for name in ("gimbal", "leveller", "wheels", "pendulum"):
        rig = load_rig(name)
        models = [identified(name, seed, False) for seed in seeds]
        keys = ("motion", "error_before", "error_without_residual", "error")
        means = [np.mean([getattr(model.fit, key) for model in models]) for key in keys]
        recording = excite(Simulation.of(rig, seeds[0]), lambda _: None)
        began = time.process_time()
        tune_pid(rig, fit_model(rig, recording))
        cpu = time.process_time() - began
        kept = f"{sum(bool(model.residual) for model in models)} of {len(seeds)}"
        cells = [f"{mean:.2f}{'°' if rig.servos else '°/s'}" for mean in means]
        rows.append([f"`{name}`", *cells, kept, f"{cpu:.0f} s"])
    header = ["rig", "motion", "rig file", "equations", "final", "residual kept", "CPU"]
    print_table(header, rows)


def true_step(state, command, constants, dt):
    """The simulator's joint on a base that does not shake it, with its row of hidden constants."""
    shaft, shaft_rate, angle, rate = state
    backlash, stiffness, damping, friction, gain = constants[5:]
    dt /= TRUE_SUBSTEPS
    for _ in range(TRUE_SUBSTEPS):
        shaft, shaft_rate = drive(shaft, shaft_rate, gain * command[0], constants, dt)
        twist = shaft - angle - clip(shaft - angle, -0.5 * backlash, 0.5 * backlash)
        if twist != 0.0:
            rate += dt * stiffness * (stiffness * twist + 2.0 * damping * (shaft_rate - rate))
        rate -= clip(rate, -friction * dt, friction * dt)
        angle += rate * dt
    return shaft, shaft_rate, angle, rate


def tuned_on_truth(seed: int, robust: bool) -> Model:
    """If not `robust`, the gains need settle only on the rig exactly as it is."""
    rig = load_rig("gimbal")
    hardware, groups = draw_hardware(rig, seed), pid_trials.scenario_trials(rig)
    servo = pid_trials.SERVO
    joint = pid_trials.Joint(true_step, 4, 1, 10, servo.start, servo.read)
    delay, gains = (rig.link.lead_ms + 1.5) / 1000 + hardware.filter_s, {}
    for index, settings in enumerate(rig.servos):
        gain = np.degrees(hardware.gains[index]) * settings.us_per_deg
        vector = np.append(hardware.joints[index, :9], (gain, delay))
        corners = drifted(rig, vector) if robust else [vector]
        gains[settings.axis] = tune_joint(rig, index, joint, vector, corners, groups)
    return Model.nominal(rig).model_copy(update={"pid": gains})


def pid_on_truth(seeds) -> None:
    rig, own = load_rig("gimbal"), errors("gimbal", "pid", seeds)
    rows = [["the identified model", *(f"{error:.2f}°" for error in own.mean(axis=1)), ""]]
    for label, robust in (("the truth", True), ("the truth, with no margin", False)):
        models = {seed: tuned_on_truth(seed, robust) for seed in seeds}
        table = [
            [
                trial(rig, model, "pid", name, seed).scores()["rms_deg"]
                for seed, model in models.items()
            ]
            for name in SCENARIOS
        ]
        rows.append([label, *beside(np.array(table), own)[:-1]])
    print_table(["`gimbal`'s PID, tuned on", *SCENARIOS, "geometric mean"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one seed")
    chosen = FRESH_SEEDS[:1] if parser.parse_args().quick else FRESH_SEEDS
    fits(chosen)
    pid_on_truth(chosen[:2])
