"""Scripts for people who work on graphlemon."""
