"""What is done to a job folder outside the ring: creating, resuming, recrawling and reading its status."""
