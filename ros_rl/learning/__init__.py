"""The actor-critic and its training. The only importer of torch."""
