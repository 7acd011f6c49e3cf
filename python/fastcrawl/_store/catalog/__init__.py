"""All SQL of the job's database, pages.sqlite. No other code knows its tables."""
