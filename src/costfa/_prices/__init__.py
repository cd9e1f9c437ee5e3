"""Price lists, and the items that they sell."""
