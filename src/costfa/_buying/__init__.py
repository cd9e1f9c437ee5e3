"""The gate that every value passes through, its sources and its bills."""
