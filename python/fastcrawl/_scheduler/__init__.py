"""Decisions as plain objects: no Ray, sockets, disk or clock. Time is an argument."""
