"""The sites on which `fastcrawl learn` is measured, each with values that no selector has produced."""
