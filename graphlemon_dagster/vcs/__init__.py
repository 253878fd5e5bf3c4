"""Git: the user's checkout, the private clone, worktrees and delivery."""
