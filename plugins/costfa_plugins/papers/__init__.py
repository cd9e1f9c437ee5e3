"""The methods of the papers, and their rivals."""
