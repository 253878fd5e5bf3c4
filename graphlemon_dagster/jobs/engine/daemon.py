"""Dagster's daemon. It readies the launcher at once, so that its first run need not wait."""

from graphlemon_dagster.collector import spare_imports

if __name__ == "__main__":
    spare_imports()
    from dagster._daemon.cli import main

    from graphlemon_dagster.jobs.engine.launcher import ready_forks

    ready_forks()
    main()
