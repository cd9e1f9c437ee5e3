"""The stages, the edges between them, and the forks that choose an edge by a value."""
