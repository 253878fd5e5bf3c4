"""Measurements of the installed command, with the real `claude` and a scripted model."""
