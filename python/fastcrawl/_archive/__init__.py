"""The archive: the WARC files that hold requests and responses."""
