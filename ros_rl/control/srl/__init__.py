"""Self-regulated learning: the task, the feedback laws under it, and the actor. No torch."""
