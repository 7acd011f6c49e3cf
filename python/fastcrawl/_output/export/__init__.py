"""What can be had from a job without the network: records, items, content, links and an index."""
