"""Model-predictive planning: tasks, optimisers, and the controller that joins them."""
