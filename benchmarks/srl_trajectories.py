"""SRL and its baselines on trajectories that are too fast for the rig, by true error.

For each seed, each learner trains one policy on the rig's two trajectories, and flies them on that
seed's harsh simulated rig. A learner stops when it no longer improves, or after 3 minutes of CPU.
"""

import argparse
import time
from functools import partial

import numpy as np
from identified import identified

from ros_rl.control.catalog import Choice, build_controller
from ros_rl.control.srl.actor import Actor
from ros_rl.control.srl.bodies import body_of
from ros_rl.control.srl.network import Policy
from ros_rl.learning.training import Training
from ros_rl.settings.keyframes import load_trajectory
from ros_rl.settings.model import Model
from ros_rl.settings.rig import load_rig
from ros_rl.sim.arena import World
from ros_rl.sim.following import follow

CAP_S = 180.0
TRAJECTORIES = {
    "wheels": ("zigzag", "roll_then_turn"),
    "gimbal": ("zigzag_fast", "roll_then_turn_fast"),
}
# A tighter clearance makes `fixed` slower. These make it as slow as srl, or slower.
CLEARANCE_DEG = {"wheels": 3.0, "gimbal": 2.5}
UNTRAINED = {"shipped actor": "actor", "cem": "cem", "pid": "pid"}
METHODS = ("srl", "fixed", "closest", "plain", "slowed clock", *UNTRAINED)
# The law alone at a steady pace, which takes a little longer than srl.
SLOWED_PACE = {"wheels": 0.6, "gimbal": 0.52}


def changes(method, rig_name):
    return {
        "srl": {},
        "fixed": {"task": {"progress": "fixed", "clearance_deg": CLEARANCE_DEG[rig_name]}},
        "closest": {"task": {"progress": "closest"}},
        "plain": {"task": {"reward": "plain"}, "learner": {"update": "plain"}},
        "slowed clock": {},
    }[method]


def prepare(method, rig, trajectories, seed, cap_s, fitted):
    """A function that builds the controller, and the CPU time that training took."""
    model = identified(rig.name, seed, method == "pid") if fitted else Model.nominal(rig)
    if method in UNTRAINED:
        return partial(build_controller, rig, model, Choice(UNTRAINED[method], seed=seed)), 0.0
    settings = rig.changed(srl=changes(method, rig.name)).srl
    began = time.process_time()
    training = Training(World.of(body_of(rig, model), trajectories, seed), settings, seed)
    if method == "slowed clock":
        layers, task = tuple(np.zeros_like(layer) for layer in training.best_layers), settings.task
        share = (SLOWED_PACE[rig.name] - task.min_pace) / (task.max_pace - task.min_pace)
        layers[-1][0, 3] = np.arctanh(2 * share - 1)
        return partial(Actor, rig, model, Policy(layers, task)), 0.0
    while not training.converged and time.process_time() - began < cap_s:
        training.improve()
    policy = Policy(training.best_layers, settings.task)
    return partial(Actor, rig, model, policy), time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rigs", nargs="+", default=list(TRAJECTORIES), choices=TRAJECTORIES)
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--identified", action="store_true", help="give all a fitted model")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--quick", action="store_true", help="one seed, and 5 s of training")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + (1 if options.quick else options.seeds))
    print("| rig | trajectory | method | dtw_deg (worst) | time ÷ nominal (worst) | done | CPU s |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for rig in map(load_rig, options.rigs):
        names = TRAJECTORIES[rig.name]
        trajectories = [load_trajectory(name) for name in names]
        for method in options.methods:
            cap_s = 5.0 if options.quick else CAP_S
            prepared = [
                prepare(method, rig, trajectories, seed, cap_s, options.identified)
                for seed in seeds
            ]
            longest = max(cpu_s for _, cpu_s in prepared)
            for name, trajectory in zip(names, trajectories, strict=True):
                runs = [
                    follow(rig, build(), trajectory, seed)
                    for seed, (build, _) in zip(seeds, prepared, strict=True)
                ]
                errors = [each.dtw_deg for each in runs]
                slowness = [each.duration_s / trajectory.duration_s for each in runs]
                done = sum(each.progress == 1.0 and not each.stopped for each in runs)
                print(
                    f"| {rig.name} | {name} | {method} | {np.mean(errors):.2f} ({max(errors):.2f}) "
                    f"| {np.mean(slowness):.2f} ({max(slowness):.2f}) | {done}/{len(runs)} "
                    f"| {longest:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
