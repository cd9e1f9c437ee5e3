"""Files as people save them, read into tables and price lists.

Each format yields a :class:`~costfa._io.sheet.Sheet` of raw cells. One step then names
and types the columns, so that every format gives the same table.
"""

from costfa._io.cases import CaseFile, read_cases
from costfa._io.layout import Layout
from costfa._io.long_form import LongForm
from costfa._io.price_lists import frame_prices, read_prices, read_prices_of
from costfa._io.request import Request
from costfa._io.tables import read_chunks, read_table, read_whole

__all__ = [
    "CaseFile",
    "Layout",
    "LongForm",
    "Request",
    "frame_prices",
    "read_cases",
    "read_chunks",
    "read_prices",
    "read_prices_of",
    "read_table",
    "read_whole",
]
