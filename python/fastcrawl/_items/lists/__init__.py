"""Finds the main list of repeated records on a page, and names their fields."""
