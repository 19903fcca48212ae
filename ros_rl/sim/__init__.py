"""The virtual device, the scenarios and the lock-step loop."""
