"""`cem`'s true error through the live ROS graph, beside that of `eval`. Run it on an idle machine."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from identified import FRESH_SEEDS, identified, print_table, trial

from ros_rl.settings.files import write_settings
from ros_rl.settings.rig import load_rig


def live(scenario: str, seed: int) -> tuple[float, float]:
    """The error, and the seconds that it was taken over."""
    with tempfile.TemporaryDirectory() as folder:
        write_settings(model := Path(folder, "model.yaml"), identified("gimbal", seed))
        options = (
            f"--scenario {scenario} --seed {seed} --namespace live_{os.getpid()} --duration 30"
        )
        command = [sys.executable, "-m", "ros_rl.cli", "up", "--sim", *options.split()]
        printed = subprocess.check_output([*command, "--model", model], text=True, timeout=180)
    seconds, error = re.search(r"over (\d+) s.*\n +cem +([\d.]+)", printed).groups()
    return float(error), float(seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=["sway", "handheld", "track", "step"])
    parser.add_argument("--quick", action="store_true", help="only the first scenario")
    arguments, rows, seed = parser.parse_args(), [], FRESH_SEEDS[0]
    for name in arguments.scenarios[: 1 if arguments.quick else None]:
        error, seconds = live(name, seed)
        run = trial(
            load_rig("gimbal"), identified("gimbal", seed), "cem", name, seed, duration_s=seconds
        )
        same = run.scores()["rms_deg"]
        rows.append([f"`{name}`", f"{error:.2f}°", f"{same:.2f}°", f"{error / same:.2f}"])
    print_table(["scenario", "live", "`eval`", "ratio"], rows)
