"""Fusion, observers and model fitting."""
