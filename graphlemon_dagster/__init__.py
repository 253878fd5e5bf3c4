"""graphlemon: a goal and a git repository in, a checked branch out."""
