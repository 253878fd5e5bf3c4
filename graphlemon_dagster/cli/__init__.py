"""The `graphlemon` command."""
