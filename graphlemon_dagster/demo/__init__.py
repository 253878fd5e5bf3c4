"""The demo: one whole task, run against a scripted model."""
