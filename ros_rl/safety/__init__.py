"""The arbiter, its limits, and the loop that every command passes through."""
