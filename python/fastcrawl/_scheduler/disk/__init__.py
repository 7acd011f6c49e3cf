"""The Scheduler's files: the checkpoint, the log of seen keys and the spilled part of the frontier."""
