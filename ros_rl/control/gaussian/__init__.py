"""The Gaussian-feature policy, which learns without a model."""
