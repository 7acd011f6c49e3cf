"""Thin Ray shells over the policies, the web and the storage. No other code imports Ray."""
