"""Groups a job's URLs by pattern, and judges which patterns a crawl can do without."""
