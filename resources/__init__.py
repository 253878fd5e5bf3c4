"""Dagster resources. Each hands ops a plain object that knows nothing of Dagster."""
