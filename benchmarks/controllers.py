"""The planners beside a tuned PID, on simulated rigs that are each identified from their own data."""

import argparse
from collections.abc import Sequence

import numpy as np
from identified import (
    FRESH_SEEDS,
    delayed,
    drifted,
    identified,
    print_table,
    trial,
    unrest,
    wrong,
)

from ros_rl.settings.model import Model
from ros_rl.settings.rig import load_rig

SCENARIOS = ("sway", "handheld", "track", "step")
PLANNERS = ("cem", "cem_plain", "shooting", "ilqr", "mcts", "law")


def errors(name, controller, seeds, change=lambda hardware: hardware, nominal=False):
    """RMS error by scenario and seed. No run may end in an e-stop."""
    rig, table = load_rig(name), np.zeros((len(SCENARIOS), len(seeds)))
    for column, seed in enumerate(seeds):
        model = Model.nominal(rig) if nominal else identified(name, seed)
        for row, scenario in enumerate(SCENARIOS):
            result = trial(rig, model, controller, scenario, seed, change)
            if result.stopped:
                print(f"STOPPED: {name} {controller} {scenario} {seed}: {result.stopped}")
            table[row, column] = result.scores()["rms_deg"]
    return table


def beside(own, pid) -> list[str]:
    """Each scenario's mean error and its ratio to the PID's, their geometric mean, and the worst."""
    ratios = own.mean(axis=1) / pid.mean(axis=1)
    cells = [f"{a:.2f}° ({b:.2f})" for a, b in zip(own.mean(axis=1), ratios, strict=True)]
    return [*cells, f"{np.exp(np.log(ratios).mean()):.2f}", f"{(own / pid).max():.2f}"]


def against_pid(seeds: Sequence[int], names=("gimbal", "leveller", "wheels")) -> None:
    for name in names:
        pid = errors(name, "pid", seeds)
        rows = [["`pid`", *(f"{error:.2f}°" for error in pid.mean(axis=1)), "", ""]]
        for controller in ("cem", "law", "pid_predictive")[: 2 if name == "wheels" else 3]:
            rows.append([f"`{controller}`", *beside(errors(name, controller, seeds), pid)])
        print_table([f"`{name}`", *SCENARIOS, "geometric mean", "worst run"], rows)


def robustness(seeds: Sequence[int]) -> None:
    cases = {
        "drifted by 25%": {"change": drifted},
        "20 ms more delay": {"change": delayed},
        "no model file": {"nominal": True},
    }
    rows = []
    for label, case in cases.items():
        pid, cem = (errors("gimbal", each, seeds, **case) for each in ("pid", "cem"))
        rows.append([f"{label}, `pid`", *(f"{error:.2f}°" for error in pid.mean(axis=1)), "", ""])
        rows.append([f"{label}, `cem`", *beside(cem, pid)])
    print_table(["`gimbal`", *SCENARIOS, "geometric mean", "worst run"], rows)


def at_rest(seeds: Sequence[int]) -> None:
    """The last 10 s of 15 s of `hold`; the worst seed."""
    rows, changes = [], {"as identified": lambda same: same, "drifted": drifted, "delayed": delayed}
    for name in ("gimbal", "wheels"):
        for controller in ("cem", "pid"):
            rows.append([f"`{name}`, `{controller}`"])
            for change in changes.values():
                runs = (
                    trial(load_rig(name), identified(name, n), controller, "hold", n, change, 15.0)
                    for n in seeds
                )
                rate, swing = np.max([unrest(result, 5.0) for result in runs], axis=0)
                rows[-1].append(f"{swing:.2f}°" + f", {rate:.1f} /s" * (name == "gimbal"))
    print_table(["swing, command changes", *changes], rows)


def planners(seeds: Sequence[int]) -> None:
    names, rows, seeds = ("gimbal", "wheels", "pendulum"), [], seeds[:3]
    for controller in ("none", *PLANNERS):
        for open_loop in (False, True)[: 1 if controller == "none" else 2]:
            rows.append([f"`{controller}`" + ", open loop" * open_loop])
            for name in names:
                rig = load_rig(name).changed(planner={"open_loop": open_loop})
                runs = [
                    trial(rig, identified(name, n, False), controller, "hold", n) for n in seeds
                ]
                error = np.mean([result.scores()["rms_deg"] for result in runs])
                # An open-loop planner works in few steps, which a median would hide.
                horizons = np.concatenate([each.step_s[:1400].reshape(-1, 40) for each in runs])
                step_ms = 1000 * np.median(horizons.mean(axis=1))
                rows[-1].append(f"{error:.2f}°" + f", {step_ms:.2f} ms" * (controller != "none"))
    print_table(["`hold`", *(f"`{name}`" for name in names)], rows)


def pendulum(seeds: Sequence[int]) -> None:
    rig, rows = load_rig("pendulum"), []
    seeds = range(seeds[0], seeds[0] + 5 * len(seeds))
    for label, spoil in (("identified", lambda model, _: model), ("25% wrong", wrong)):
        models = {seed: spoil(identified("pendulum", seed, False), seed) for seed in seeds}
        runs = [trial(rig, model, "cem", "swing_up", seed) for seed, model in models.items()]
        times = np.array([result.times[result.errors_deg > 2.0].max() for result in runs])
        held = times < 15.0
        counts = f"{held.sum()} of {len(seeds)}"
        rows.append(
            [label, counts, f"{np.median(times[held]):.1f} s", f"{times[held].max():.1f} s"]
        )
    print_table(["model", "within 2° from 15 s to 30 s", "median time", "longest"], rows)
    model = identified("pendulum", seeds[0], False)
    long = trial(rig, model, "cem", "swing_up", seeds[0], duration_s=600.0)
    print(f"Ten minutes: at most {long.errors_deg[long.times > 15].max():.2f}° after 15 s.\n")


PARTS = {part.__name__: part for part in (against_pid, robustness, at_rest, planners, pendulum)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--quick", action="store_true", help="one seed instead of ten")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        PARTS[name](FRESH_SEEDS[:1] if arguments.quick else FRESH_SEEDS)
