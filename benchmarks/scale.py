"""Wall time and peak memory of the commands, on a usual input and on one ten times the size."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from ros_rl.control.catalog import Choice, build_controller
from ros_rl.settings.model import Model
from ros_rl.settings.rig import load_rig
from ros_rl.sim.evaluation import run
from ros_rl.sim.lockstep import Simulation
from ros_rl.sim.scenarios import make_scenario

ROS_RL = (sys.executable, "-m", "ros_rl.cli")
HERE = Path(__file__).parent


# A child's peak memory starts at its parent's, so a small process stands between them.
TIMER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
print(f"{time.perf_counter() - began:.2f} s, {peak:.0f} MB")
"""


def measure(*command: object) -> str:
    return subprocess.check_output(
        [sys.executable, "-c", TIMER, *map(str, command)], text=True
    ).strip()


def imu_log(path: Path, rows: int) -> None:
    times = np.arange(rows) * 0.005
    roll = 0.5 * np.sin(np.maximum(times - 3, 0)) ** 2
    clean = [
        np.gradient(roll, times),
        0 * roll,
        0 * roll,
        0 * roll,
        9.81 * np.sin(roll),
        9.81 * np.cos(roll),
    ]
    noisy = np.column_stack(clean) + np.random.default_rng(0).normal(0, 0.001, (rows, 6))
    np.savetxt(
        path,
        np.column_stack([times, noisy]),
        "%.5f",
        ",",
        header="t,gx,gy,gz,ax,ay,az",
        comments="",
    )


def keyframes(path: Path, rows: int) -> None:
    times = np.arange(rows) * 0.02
    table = np.column_stack([times, 20 * np.sin(np.outer(times, (0.7, 0.5, 0.3)))])
    np.savetxt(path, table, "%.5f", ",", header="t,roll,pitch,yaw", comments="")


def fuse(folder: Path, rows: int) -> str:
    imu_log(folder / "imu.csv", rows)
    return measure(*ROS_RL, "fuse", folder / "imu.csv", "--out", folder / "out.csv")


def follow(folder: Path, rows: int) -> str:
    keyframes(folder / "path.csv", rows)
    return measure(*ROS_RL, "eval", "--trajectory", folder / "path.csv")


def evaluate(folder: Path, seeds: int) -> str:
    return measure(*ROS_RL, "eval", "--seed", f"1-{seeds}")


def control_rate(folder: Path, rate_hz: int) -> str:
    servos = "".join(
        f"  - {{axis: {axis}, channel: {i}}}\n" for i, axis in enumerate(("yaw", "pitch", "roll"))
    )
    (folder / "rig.yaml").write_text(f"servos:\n{servos}link: {{rate_hz: {rate_hz}}}\n")
    return measure(*ROS_RL, "eval", "--rig", folder / "rig.yaml")


def report(folder: Path, minutes: int) -> str:
    bag, page = folder / f"bag_{time.time_ns()}", folder / "run.html"
    subprocess.check_call([sys.executable, HERE / "long_bag.py", bag, str(60 * minutes)])
    return f"{measure(*ROS_RL, 'report', bag, '--out', page)}, a {page.stat().st_size / 1e6:.1f} MB page"


def eval_speed() -> float:
    """Simulated seconds, the unscored start included, for each second of wall time."""
    rig = load_rig("gimbal")

    def simulate(seed: int) -> float:
        simulation = Simulation.of(rig, seed, make_scenario("sway", rig, seed))
        run(simulation, build_controller(rig, Model.nominal(rig), Choice("cem")))
        return simulation.now

    simulate(0)
    began = time.perf_counter()
    return sum(map(simulate, range(5))) / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the bags' length")
    minutes = 6 if parser.parse_args().quick else 60
    jobs = [
        ("`fuse`, {} rows", fuse, 1000, 100_000, 1_000_000),
        ("`eval --trajectory`, {} keyframes", follow, 100, 1000, 10_000),
        ("`eval`, {} runs of 30 s", evaluate, 1, 1, 10),
        ("`eval`, control at {} Hz", control_rate, 50, 50, 200),
        ("`report`, a bag of {} minutes", report, 1, minutes, 10 * minutes),
    ]
    print("| command | usual | large |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        for label, job, warm_up, usual, large in jobs:
            job(Path(name), warm_up)
            cells = [
                label.format(f"{usual:,} and {large:,}"),
                job(Path(name), usual),
                job(Path(name), large),
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\n`ros-rl --help`: {measure(*ROS_RL, '--help')}.")
    print(f"`eval` of `cem` on the gimbal, once warm: {eval_speed():.0f}x real time.")


if __name__ == "__main__":
    main()
