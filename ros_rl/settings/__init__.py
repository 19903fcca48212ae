"""The schema of rig and model files, and the reading of files that users write."""
