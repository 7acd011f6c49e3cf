"""Finds a page's items with no selector: its product, its list, its tables and its next page."""
