"""Thin ROS 2 shells: the only importers of rclpy."""
