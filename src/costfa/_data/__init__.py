"""Frames and files as typed arrays, and price lists."""
