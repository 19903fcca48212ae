"""Options that several commands share."""

from typing import Annotated

from typer import Option

RigOption = Annotated[str, Option("--rig", help="A rig file, or a preset's name.")]
ModelOption = Annotated[
    str, Option("--model", help="A model file. Without one, the rig file's own figures are used.")
]
PolicyOption = Annotated[
    str, Option("--policy", help="A policy file. Without one, the preset's own is used.")
]
PortOption = Annotated[str, Option("--port", help="The rig's serial port, such as /dev/ttyUSB0.")]
SimOption = Annotated[bool, Option("--sim", help="Use a simulated rig.")]
SeedOption = Annotated[
    int,
    Option(
        "--seed", min=0, max=2**31 - 1, help="Draws the simulated rig and the scenario's motion."
    ),
]
NamespaceOption = Annotated[str, Option("--namespace", help="The ROS namespace of the rig.")]
NetworkOption = Annotated[
    bool, Option("--network", help="Let ROS discovery reach beyond this machine.")
]
