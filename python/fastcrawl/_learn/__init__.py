"""Learns selectors from example values, and checks them on the stored pages of a job."""
