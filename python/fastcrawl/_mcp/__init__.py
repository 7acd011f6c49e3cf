"""`fastcrawl mcp`: a Model Context Protocol server, with which a model crawls and searches sites."""
