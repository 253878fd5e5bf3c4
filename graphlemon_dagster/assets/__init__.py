"""A task's artifacts and Skills, as Dagster assets."""
