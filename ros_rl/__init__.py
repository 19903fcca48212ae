"""Attitude control for gyro and servo rigs, on ROS 2."""
