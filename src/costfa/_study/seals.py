"""The checksums that chain a ledger's rows."""

import hashlib
import json


def sealed(*parts: object) -> str:
    """Return the checksum of some stored fields."""
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()
