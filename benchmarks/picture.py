"""Draws the README's picture from bags of live runs: `picture.py OUT.png BAG...`."""

import sys
from pathlib import Path

from matplotlib.figure import Figure

from ros_rl.records.analysis import Analysis
from ros_rl.records.report import summary
from ros_rl.records.run_log import read_run

COLOURS = {"none": "#aaaaaa", "pid": "#d55e00", "cem": "#0072b2"}


def main(out: str, *bags: str) -> None:
    figure = Figure((9, 2.9), dpi=110, layout="constrained")
    axes = figure.subplots()
    for bag in bags:
        run = Analysis(read_run(Path(bag)))
        name, armed = summary(run)["controller"], run.mode_spans()[1][0]
        label = f"{'no control' if name == 'none' else name}: {summary(run)['RMS error']} RMS"
        axes.plot(
            run.scored.times - armed, run.scored.angles[:, 1], color=COLOURS[name], label=label
        )
    axes.set(xlim=(0, 20), xlabel="seconds", ylabel="true pitch, degrees")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        loc="outside upper center",
        ncols=len(bags),
        frameon=False,
        title="Error over all three axes",
    )
    figure.savefig(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
