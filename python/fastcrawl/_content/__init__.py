"""Reads a page's main content and its metadata. The core does the parsing, the choosing and the writing."""
