"""One `claude` call, and the roles and Skills that instruct it."""
