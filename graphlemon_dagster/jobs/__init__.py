"""Dagster jobs and their executor. An op's body is a few lines that call `work`."""
