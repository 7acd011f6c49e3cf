"""Finds the next page of a list."""
