"""Guided jobs that run the same on a real or a simulated link."""
