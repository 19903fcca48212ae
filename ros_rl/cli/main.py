"""The `ros-rl` command. Each command imports what it needs when it runs, so that help is quick."""

import sys

import typer

from ros_rl.cli import calibrate, doctor, evaluate, fuse, identify, train
from ros_rl.errors import UserError

app = typer.Typer(
    help="Attitude control for gyro and servo rigs, on ROS 2.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(doctor.doctor)
app.command()(calibrate.calibrate)
app.command()(identify.identify)
app.command()(train.train)
app.command("eval")(evaluate.evaluate)
app.command()(fuse.fuse)


def main() -> None:
    try:
        app(prog_name="ros-rl")
    except UserError as error:
        sys.exit(f"ros-rl: {error}")
