"""Low-level access to files: the job folder, its locks, temporary folders and WARC records."""
