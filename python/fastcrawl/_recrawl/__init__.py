"""Recrawls: visiting pages again. A page has changed if an export shows it differently."""
