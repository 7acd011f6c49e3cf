"""The Store: the only writer of a job's database, and so the one point where work commits."""
