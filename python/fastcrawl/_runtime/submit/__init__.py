"""`fastcrawl submit`: a crawl as a Ray job. The machine that submits it needs no Ray running."""
