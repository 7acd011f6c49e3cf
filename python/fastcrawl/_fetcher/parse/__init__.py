"""The pipeline's parse stage: decoding, and finding a page's title, links and assets."""
