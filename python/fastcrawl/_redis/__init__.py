"""What jobs keep in Redis: a visited set that they share, and the mailboxes of shards."""
