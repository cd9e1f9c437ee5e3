"""The method ``auto``: stages that branch, for the least price at a given accuracy."""
