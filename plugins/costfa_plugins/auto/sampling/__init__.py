"""Which training values ``frugal`` buys."""
