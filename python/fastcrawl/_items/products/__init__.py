"""Reads the product that a page offers, from what the page declares and from what it shows."""
