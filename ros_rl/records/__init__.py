"""Bags and reports."""
