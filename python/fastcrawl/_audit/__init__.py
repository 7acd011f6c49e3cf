"""What a job tells about a site and about itself: link checks, the report, URL patterns and `explain`."""
