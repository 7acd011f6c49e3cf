"""`fastcrawl search`: an index that is derived from a job's chunks and links, and the ranking of its hits."""
