"""Runs a Scrapy spider as a job. It is the only package that imports Scrapy."""
