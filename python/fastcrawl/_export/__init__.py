"""`fastcrawl export`: a job's records, items, content, links or index, written without the network."""
