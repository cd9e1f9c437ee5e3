"""Reading a file as one table, or as a stream of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from costfa._base.messages import warn
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._data.text_patterns import is_total
from costfa._data.totals import adds_up
from costfa._io.columns import SheetReader
from costfa._io.formats import open_sheet
from costfa._io.layout import Layout
from costfa._io.long import read_long
from costfa._io.long_form import LongForm
from costfa._io.opening import FilePath, opened
from costfa._io.request import Request
from costfa._io.sheet import Block, Sheet
from costfa.errors import SettingError


def read_table(
    path: FilePath,
    *,
    schema: Schema | Mapping[str, Any] | None = None,
    text: Iterable[str] = (),
    only: Iterable[str] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header_line: int | None = None,
    long: Sequence[str] | None = None,
    id: str | None = None,
    time: str | Sequence[str] | None = None,
    keep: Literal["first", "last"] | None = None,
    unit: str | None = None,
) -> Table:
    """Read a CSV, TSV, xlsx, ARFF or Parquet file. Text files may be gzipped.

    The format, encoding, delimiter, decimal mark and header are worked out from the file. Where
    it is ambiguous, the error names the option that settles it. A header that differs only by
    letter case or spaces from a name in ``schema``, ``text`` or ``only`` takes that spelling.

    Parameters
    ----------
    path : str or path
    schema : dict, optional
        As for :class:`CostAwareClassifier`: ``categorical``, ``numeric``, ``ignore``, ``missing``
        and ``read_as``. Ignored columns come back as text, unchecked.
    text : list of str
        Columns to keep as written, except for outer spaces, such as ids.
    only : list of str, optional
        The columns to read. The rest are ignored.
    delimiter : str, optional
        The character between cells, or ``"tab"``.
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str, optional
        The text encoding. A byte-order mark overrules it.
    sheet : str or int, optional
        A workbook's sheet, by name or counted from 1.
    header_line : int, optional
        The line that names the columns, counted from 1. With 0 they are named ``x0``, ``x1``...
    long : (str, str), optional
        For a table with one row a result, its columns of tests and of values. Each test becomes a
        column, and one with no row was not ordered. Further columns fill in blank values.
    id : str, default "id"
        With ``long``, the column that names each row's case.
    time : str or list of str, optional
        With ``long``, the column of the results' times. Further ones break ties.
    keep : {"first", "last"}, optional
        With ``time``, which result of a repeated test to use.
    unit : str, optional
        With ``long``, the column of units, if its header is not such as ``unit`` or ``uom``.

    Returns
    -------
    table
        costfa takes it wherever it takes a frame. ``table[name]`` is a column: floats with NaN for
        blanks, or text with None for them. ``table[rows]`` keeps some cases, and
        ``table.drop(*names)`` leaves columns out. It has ``names``, ``shape`` and ``columns``.

    Raises
    ------
    costfa.errors.DataError
        If the file cannot be read. The message names the line, the cause and the fix.

    Notes
    -----
    **Formats** are detected from the content, and not from the file's name.

    - CSV and TSV: cells are separated by a comma, semicolon, tab or bar. A quoted cell may span
      lines. The file may be a pipe.
    - xlsx: the sheet with the most expected column names is read, or else the only one with a
      table. A formula gives its saved result, and each merged cell gives the merged value. A number
      formatted as ``00000`` keeps its zeros as an id.
    - ARFF: dense or sparse. The declared types hold, and a value that ``@attribute`` does not list
      is an error. Weights and relational attributes are refused.
    - Parquet: dictionary columns are declared categories, and a named pandas index is a column.
      "Line" in a message means the row, from 1.

    **Encodings.** UTF-8, UTF-16 and UTF-32 are detected. Otherwise one of cp1252, cp1251, cp1253,
    cp932 and gb18030 is guessed, with a warning. Any other needs ``encoding``.

    **Layout.** These are skipped: a ``sep=;`` line, titles and notes above the header, empty and
    ruled lines, ``# comments``, repeated headers, empty unnamed columns, an unnamed index, and a
    last line with ``Total`` whose numbers are mostly the sums of their columns. If a line could be
    either a title or the header, the error asks for ``header_line``. A repeated header name, values
    under no header, and a line with the wrong number of cells are errors.

    **Numbers.** A column is numeric if it has more numbers than words, and either few words (one,
    or one for every 20 numbers) or over 10 different numbers. It is also numeric if it has over 10
    different numbers and at most 10 different words. Each word is then an error. Zero-padded whole
    numbers, such as ``007``, stay text. ``<0.01`` and ``>=500`` are numbers 0.01% beyond the limit,
    unless they name bands, as in ``<40``, ``40-60`` and ``>60``.

    **The decimal mark** of ``1,234`` or ``1.234`` is decided by the first of these: ``decimal``;
    the column's other numbers; the other columns; the delimiter. Between commas the mark is a
    point. In other files ``1.234`` has a decimal point, unless the delimiter is a semicolon. No
    evidence, or conflicting evidence, is an error. ``costfa predict`` reads 50,000 cases at a time,
    and uses only those read so far.

    **Blanks** are an empty cell, ``NA``, ``N/A``, ``#N/A``, ``<NA>``, ``NaN`` and ``?``, and among
    numbers also ``NULL``. In a declared categorical column, ``NA`` among words is a category,
    unless ``missing`` lists it. So it is in a free column of a frame, or of a Parquet or ARFF file,
    because those have their own blank. A numeric ``missing`` code for all columns does not apply to
    the target.

    **Categories** that differ only in letter case, spaces or a last period take the most common
    spelling, with a warning, and ``2.0`` is ``2``. Genotypes such as ``AA`` and ``Aa`` stay apart.
    So do the categories that ``schema``, an ARFF header, a Parquet dictionary or a categorical
    dtype declares.

    **Long tables** are read whole. Times are numbers, ISO dates, or a form such as
    ``31/03/2024 14:05`` if the column shows which part is the day. A column that no option names is
    left out if a case's rows differ in it, or if the price list lacks it. ``only`` leaves tests out
    before their values are checked.

    **Limits.** 8 GB unpacked, except that ``costfa predict`` streams a wide table of any length; 1
    GB for an unpacked workbook; 1,000,000,000 values for Parquet; 500 times the packed size for a
    gzip file over 100 MB; 20,000 columns; 10,000,000 characters in a line and 131,072 in a CSV
    cell. Training takes at most 10,000 categories in a feature, and 1,000 classes.
    """
    layout = Layout(delimiter, decimal, encoding, sheet, header_line)
    form = LongForm.parse(long, id or "id", time, keep, unit)
    request = Request(layout=layout, schema=Schema.parse(schema), text=text, only=only, long=form)
    if form is None and id is not None:
        raise SettingError(f"id is for a long table. To keep ids as written, pass text=[{id!r}].")
    return read_whole(path, request)


def read_whole(path: FilePath, request: Request) -> Table:
    """Read all of a file."""
    with opened(path) as content, open_sheet(content, request) as sheet:
        block = Block.joined(sheet.blocks)
        if request.long:
            return read_long(sheet, block, request, request.long)
        return _last(SheetReader(sheet, request), sheet, block, {})


def read_chunks(path: FilePath, request: Request, size: int = 50_000) -> Iterator[Table]:
    """Yield a file's cases, ``size`` at a time, in constant memory.

    The request must give each column's type. A file with no cases yields one empty table.
    Categories keep their spelling, since a model matches them to its own. A long table is read
    whole, since a case's rows may be anywhere in it.
    """
    if request.long:
        yield read_whole(path, request)
        return
    with opened(path, limited=False) as content, open_sheet(content, request) as sheet:
        reader = SheetReader(sheet, request)
        blocks = _resized(sheet.blocks, size)
        block, sums = next(blocks), dict[str, float]()
        for following in blocks:
            chunk = reader.read(block)
            yield chunk
            sums, block = _sums(chunk, sums), following
        chunk = _last(reader, sheet, block, sums)
        if len(chunk) or not sums:
            yield chunk
    # In training, such a line is refused because it has no label.
    for name in request.text:
        if len(chunk) and name in chunk.columns and is_total(last := chunk[name][-1]):
            warn(
                f"{chunk.place(-1)}: {name!r} is {last!r}, but the line does not sum the others, "
                "so it is read as a case. If it is none, delete it."
            )


def _last(reader: SheetReader, sheet: Sheet, block: Block, sums: Mapping[str, float]) -> Table:
    """Read a file's last block, without a line of totals. ``sums`` are of the earlier blocks."""
    if block.ends_in_total and (len(block) > 2 or sums):
        table = reader.read(block[:-1])
        sums = _sums(table, sums)
        row = {name: block.last_cell(sheet.positions[name]) for name in sums}
        if adds_up(row, sums):
            return table
    return reader.read(block)


def _sums(table: Table, earlier: Mapping[str, float]) -> dict[str, float]:
    numeric = (name for name in table.names if name not in table.categorical)
    return {name: earlier.get(name, 0) + float(np.nansum(table[name])) for name in numeric}


def _resized(blocks: Iterable[Block], size: int) -> Iterator[Block]:
    """Yield blocks of ``size`` cases, then the rest, which is empty only if it is all there is."""
    held: list[Block] = []
    n_held = 0
    for block in blocks:
        held.append(block)
        n_held += len(block)
        while n_held > size:
            joined = Block.joined(held)
            yield joined[:size]
            held, n_held = [joined[size:]], n_held - size
    yield Block.joined(held)
