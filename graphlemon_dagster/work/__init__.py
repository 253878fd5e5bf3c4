"""What each kind of node does, and everything else that changes a task."""
