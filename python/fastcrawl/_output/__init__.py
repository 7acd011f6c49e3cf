"""What people and programs get from a job: the display, exports, the report and `explain`."""
