"""The method ``frugal``: training values cost money too."""
