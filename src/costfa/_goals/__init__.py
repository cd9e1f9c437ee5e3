"""Goals and losses."""
