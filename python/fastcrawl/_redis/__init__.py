"""The connection to Redis, and the visited set that jobs share there."""
