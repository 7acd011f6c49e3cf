"""Extraction: the items that selectors and the user's function take from a page."""
