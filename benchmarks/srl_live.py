"""Five minutes with the trainer, on a harsh simulated rig whose dynamics are each 25% off.

It runs the `policy` and `trainer` nodes' own objects in lock step, starting from the shipped
policy. The trainer may use a quarter of a CPU second for each second of the rig's time. Errors are
true ones, on two trajectories that neither the shipped policy nor the practice contains.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from ros_rl.control.srl.actor import Actor
from ros_rl.control.srl.apprentice import Apprentice
from ros_rl.control.srl.policy import load_actor
from ros_rl.learning.coach import Coach
from ros_rl.settings.keyframes import load_trajectory
from ros_rl.settings.model import Model
from ros_rl.settings.rig import load_rig
from ros_rl.sim.evaluation import run
from ros_rl.sim.following import follow
from ros_rl.sim.hardware import draw_hardware
from ros_rl.sim.lockstep import Simulation
from ros_rl.sim.scenarios import Scenario

OFF, CPU_SHARE = 0.25, 0.25
TRAJECTORIES = {
    "wheels": ("zigzag", "roll_then_turn"),
    "gimbal": ("zigzag_fast", "roll_then_turn_fast"),
}


def off_the_model(rig, seed):
    """Each servo constant, or each inertia and motor constant, is 25% up or 25% down."""
    hardware, random = draw_hardware(rig, seed), np.random.default_rng(seed)

    def off(nominal):
        return np.array(nominal) * (1 + OFF * random.choice([-1, 1], np.shape(nominal)))

    if rig.servos:
        joints = hardware.joints.copy()
        joints[:, :6] = off([servo.dynamics.parameters() for servo in rig.servos])
        return replace(hardware, joints=joints)
    joints = off([(wheel.max_torque_nm, wheel.lag_ms / 1000) for wheel in rig.wheels])
    body = (*hardware.body[:3], *off(rig.body.inertia_kg_m2).tolist(), *hardware.body[6:])
    return replace(hardware, joints=joints, body=body)


def train_live(rig, policy, hardware, seed, seconds, folder):
    model = Model.nominal(rig)
    apprentice = Apprentice(rig, model, policy, seed)
    apprentice.learn(True)
    coach = Coach(rig, model, policy, folder / "actor.safetensors", seed)
    simulation = Simulation(rig, hardware, Scenario())
    busy_until, sent = 0.0, None

    def relay(now, _):
        nonlocal busy_until, sent
        coach.samples.append(simulation.supervisor.sample)
        coach.applied.append(simulation.supervisor.applied)
        coach.steps.extend(apprentice.steps)
        apprentice.steps.clear()
        if now >= busy_until and coach.published is not sent:
            apprentice.offer(sent := coach.published)
        if now >= busy_until:
            began = time.process_time()
            coach.work()
            busy_until = now + (time.process_time() - began) / CPU_SHARE
        return False

    stopped = run(simulation, apprentice, seconds, relay).stopped
    assert not stopped, stopped
    return coach


def scores(rig, policy, hardware):
    """The mean error, and the mean time as a multiple of the nominal."""
    rows = []
    for trajectory in map(load_trajectory, TRAJECTORIES[rig.name]):
        actor = Actor(rig, Model.nominal(rig), policy)
        result = follow(rig, actor, trajectory, hardware.seed, hardware)
        rows.append((result.dtw_deg, result.duration_s / trajectory.duration_s))
    return np.mean(rows, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rigs", nargs="+", default=list(TRAJECTORIES), choices=TRAJECTORIES)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--quick", action="store_true", help="one seed, and 100 s on the rig")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + (1 if options.quick else options.seeds))
    print("| rig | seed | before | refitted model alone | after | change | kept, rolled back |")
    print("| --- " * 7 + "|")
    for rig in map(load_rig, options.rigs):
        start, table = load_actor(rig, Model.nominal(rig), None), []
        for seed in seeds:
            hardware = off_the_model(rig, seed)
            with tempfile.TemporaryDirectory() as folder:
                seconds = 100.0 if options.quick else 300.0
                coach = train_live(rig, start, hardware, seed, seconds, Path(folder))
            policies = (start, replace(start, model=coach.proven.model), coach.proven)
            table.append([scores(rig, policy, hardware) for policy in policies])
            on_probation = coach.present is not coach.proven
            tally = f"{coach.accepted - coach.rollbacks - on_probation}, {coach.rollbacks}"
            show(rig.name, seed, table[-1], tally)
        show(rig.name, "mean", np.mean(table, axis=0), "")


def show(name, seed, row, tally):
    cells = " | ".join(f"{error:.2f}° at {slowness:.2f}×" for error, slowness in row)
    print(f"| {name} | {seed} | {cells} | {row[2][0] / row[0][0] - 1:+.0%} | {tally} |", flush=True)


if __name__ == "__main__":
    main()
