"""The shipped feature orderers."""
