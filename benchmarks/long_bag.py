"""Writes a bag of any length, shaped like a live run's, by repeating a simulated run."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

from ros_rl.api import evaluate
from ros_rl.records.run_log import TOPIC_TYPES
from ros_rl.records.writing import BagWriter
from ros_rl.settings.model import Model


def write_bag(path: Path, seconds: float, *, close: bool = True, rig: str = "gimbal") -> BagWriter:
    run, bag = evaluate(rig, "pid", "step"), BagWriter(path)
    kinds, topics = bag.types.types, TOPIC_TYPES | {"command": TOPIC_TYPES["command/applied"]}
    bag.add_settings("/settings", run.rig, Model.nominal(run.rig), {"controller": "pid"})
    for topic in topics.keys() - {"settings"}:
        bag.add_topic("/" + topic.lstrip("/"), topics[topic])
    start, names, nothing = time.time_ns(), list(run.rig.joint_names), np.zeros(0)
    zero, unknown = kinds["geometry_msgs/msg/Vector3"](0.0, 0.0, 0.0), np.zeros(9)
    values = [
        kinds["diagnostic_msgs/msg/KeyValue"](key, "0.5")
        for key in ("loop_ms_p50", "train_error_deg", *"abcdefgh")
    ]
    status = kinds["diagnostic_msgs/msg/DiagnosticStatus"](0, "/rig", "auto", rig, values)

    def send(topic: str, *fields: Any) -> None:
        message = kinds[topics[topic]](*fields)
        bag.write("/" + topic.lstrip("/"), now, bag.types.serialize_cdr(message, topics[topic]))

    for frame in range(round(seconds * 50)):
        row, now = frame % len(run.times), start + frame * 20_000_000
        header = kinds["std_msgs/msg/Header"](
            kinds["builtin_interfaces/msg/Time"](*divmod(now, 10**9)), "auto"
        )
        attitude = kinds["geometry_msgs/msg/Quaternion"](*run.attitudes[row, [1, 2, 3, 0]].tolist())
        if frame == 0:
            send("mode", "auto")
        if row == 0 or (run.targets[row] != run.targets[row - 1]).any():
            layout = kinds["std_msgs/msg/MultiArrayLayout"]([], 0)
            send("reference", layout, np.array([0.0, *run.targets[row]]))
        send("imu/data", header, attitude, unknown, zero, unknown, zero, unknown)
        send("sim/ground_truth", header, attitude)
        for topic in ("command", "command/applied"):
            send(topic, header, names, run.commands[row].copy(), nothing, nothing)
        if frame % 6 == 0:
            send("/diagnostics", header, [status])
        if frame % 100 == 99:
            bag.checkpoint()
    if close:
        bag.close()
    return bag


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("seconds", type=float)
    arguments = parser.parse_args()
    write_bag(arguments.folder, arguments.seconds)
