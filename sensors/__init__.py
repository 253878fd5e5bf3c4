"""Sensors that reconcile the store with Dagster's runs. They keep no cursor."""
