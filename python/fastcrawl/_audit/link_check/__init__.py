"""`fastcrawl check`: finds the broken links and anchors of a job or of a folder, and writes them out."""
