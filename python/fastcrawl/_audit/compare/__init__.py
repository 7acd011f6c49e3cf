"""`compare`: what a migration has lost or changed, from the jobs of the old site and the new one."""
