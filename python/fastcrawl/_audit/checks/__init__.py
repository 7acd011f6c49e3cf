"""`fastcrawl audit`: the checks, the table of their findings, and the formats in which it is written."""
