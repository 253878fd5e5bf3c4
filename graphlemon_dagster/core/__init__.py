"""The rules, as pure functions of a task's journal. Nothing here does I/O."""
