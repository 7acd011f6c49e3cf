"""Reads a product from what its page shows to a visitor, without the structured data."""
