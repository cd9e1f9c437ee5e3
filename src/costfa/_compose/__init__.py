"""Finding parts by name, and reading config files."""
