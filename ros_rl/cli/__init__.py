"""The ros-rl command."""
