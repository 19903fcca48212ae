"""The flyer's five manoeuvres: SRL, its baselines, and SRL without each of its regulations.

For each seed, each method trains one policy on all five, and flies each on four drawn flyers.
"""

import argparse
import time

import numpy as np

from ros_rl.control.srl.bodies import FlyerBody
from ros_rl.control.srl.network import Policy
from ros_rl.learning.training import Training
from ros_rl.settings.keyframes import load_trajectory
from ros_rl.sim.arena import World
from ros_rl.sim.flight import MANOEUVRES, fly

CAP_S, FLYERS = 600.0, 4
METHODS = {
    "srl": {},
    "fixed": {"progress": "fixed"},
    "closest": {"progress": "closest"},
    "no ΔR": {"max_turn_deg": 0.0},
    "no Δp": {"max_shift_m": 0.0},
    "no Δh": {"max_slack": 0.0},
    "Δσ only": {"max_turn_deg": 0.0, "max_shift_m": 0.0, "max_slack": 0.0},
}


def flights(changes, seed, cap_s):
    """Scores by manoeuvre and flyer, and the CPU time that training took."""
    body, courses = FlyerBody(), [load_trajectory(name) for name in MANOEUVRES]
    task = body.settings.task.model_copy(update=changes)
    began = time.process_time()
    training = Training(
        World.of(body, courses, seed), body.settings.model_copy(update={"task": task}), seed
    )
    while not training.converged and time.process_time() - began < cap_s:
        training.improve()
    cpu_s, policy = time.process_time() - began, Policy(training.best_layers, task)
    table = np.zeros((len(courses), FLYERS, 4))
    for row, course in zip(table, courses, strict=True):
        for flyer in range(FLYERS):
            scores = fly(body, policy, course, FLYERS * seed + flyer).scores()
            slowness = scores["duration_s"] / course.duration_s
            row[flyer] = scores["dtw_deg"], scores["dtw_m"], slowness, scores["progress"] == 1.0
    return table, cpu_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--quick", action="store_true", help="one seed, and 5 s of training")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + (1 if options.quick else options.seeds))
    print(f"| method | {' | '.join(MANOEUVRES)} | mean | time ÷ nominal | done | CPU s |")
    print("| --- " * (len(MANOEUVRES) + 5) + "|")
    for method in options.methods:
        runs = [flights(METHODS[method], seed, 5.0 if options.quick else CAP_S) for seed in seeds]
        table = np.concatenate([table for table, _ in runs], axis=1)
        means = [*table.mean(axis=1), table.mean(axis=(0, 1))]
        cells = " | ".join(f"{degrees:.1f}°, {metres:.2f} m" for degrees, metres, _, _ in means)
        done = table[..., 3]
        print(
            f"| {method} | {cells} | {means[-1][2]:.2f} | {done.sum():.0f}/{done.size} "
            f"| {max(cpu_s for _, cpu_s in runs):.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
