"""The archive in a bucket: Fetchers upload whole segments, and the Store commits only their rows."""
