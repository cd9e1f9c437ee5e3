"""Families of policies, and the certificate by fixed-sequence testing."""
