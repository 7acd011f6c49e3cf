"""`fastcrawl import`: makes a job of WARC and WACZ files, without a request to any site."""
