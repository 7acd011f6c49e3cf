"""The job folder. docs/reliability.md describes each file in it."""
