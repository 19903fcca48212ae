"""Rotations and trajectories."""
