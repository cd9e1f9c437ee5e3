"""Studies: real purchases, ordered and recorded over days."""
