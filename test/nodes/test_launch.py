"""The launch files, wherever `launch_ros` is installed and this package is in the ament index."""

import signal
import sys

import pytest

pytest.importorskip("launch_ros", reason="launch_ros is not installed; the wheels have none")

from ament_index_python import get_packages_with_prefixes

if "ros_rl" not in get_packages_with_prefixes():
    pytest.skip("ros_rl is not in the ament index; build it with colcon", allow_module_level=True)

ROS2 = (sys.executable, "-c", "import sys; from ros2cli.cli import main; sys.exit(main())")


def test_the_simulated_graph_holds_a_target_and_ends_on_ctrl_c(graph):
    launch = graph.spawn(
        *ROS2,
        "launch",
        "-n",
        "ros_rl",
        "sim.launch.py",
        "namespace:=one",
        "seed:=3",
        "duration:=90",
    )
    client = graph.client("one")
    client.wait_mode("auto")
    client.wait_held(client.set_target(5, 17, 0))
    launch.send_signal(signal.SIGINT)
    assert launch.wait(20) == 0
    assert graph.output(launch).count("process has finished cleanly") == 3


def test_the_hardware_graph_starts_disarmed_and_ends_after_its_duration(graph):
    graph.start("sim_rig", rig="leveller", port=graph.port)
    client = graph.client()
    client.latest("sim/ground_truth")
    arguments = ("rig:=leveller", f"port:={graph.port}", "controller:=pid", "duration:=2")
    launch = graph.spawn(*ROS2, "launch", "ros_rl", "rig.launch.py", *arguments)
    graph.wait(lambda: launch.poll() is not None, 60)
    assert launch.returncode == 0
    assert client.heard["imu/data"]
    assert {message.data for _, message in client.heard["mode"]} == {"disarmed"}
