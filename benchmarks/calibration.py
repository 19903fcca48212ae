"""Calibrates mis-mounted, mis-wired simulated rigs, then scores `cem` on each against the truth."""

import argparse
import sys
from pathlib import Path

import numpy as np

from ros_rl.settings.rig import load_rig

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from calibrated import calibrated, held_errors

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--rigs", type=int, default=20)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + (3 if options.quick else options.rigs))
    print(
        "| rig | level within 1° | median, worst | +15°, -10° within 2° | median, worst | takes |"
    )
    print("| --- | --- | --- | --- | --- | --- |")
    for name in ("gimbal", "leveller", "pan_tilt"):
        rows = []
        for seed in seeds:
            rig, _, simulation = calibrated(load_rig(name), seed)
            rows.append((*held_errors(rig, simulation.mechanism.hardware), simulation.now))
        level, tilted, seconds = np.array(rows).T
        cells = [
            f"{np.sum(each < limit)} of {len(rows)} | {np.median(each):.2f}°, {each.max():.2f}°"
            for each, limit in ((level, 1.0), (tilted, 2.0))
        ]
        print(f"| `{name}` | {' | '.join(cells)} | {np.median(seconds):.0f} s |", flush=True)
