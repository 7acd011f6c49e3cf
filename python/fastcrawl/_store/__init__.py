"""The Store: the only writer of a job's database and archive, and so the one point where work commits."""
