"""`export --format files` and `mirror`: the stored bodies as files, which in a mirror link to each other."""
