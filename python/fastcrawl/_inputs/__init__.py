"""What a user hands in besides options: seed lists, cookie files, proxies and extractor code."""
