"""Keeps an import path of an earlier release working."""
