"""Splitting text into cells: the separator, the lines above the table, quotes, and the rows."""

import csv
import functools
import re
from collections import Counter
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from neolink.errors import InputError
from neolink.files.column_types import all_match
from neolink.files.input_file import InputFile, Sheet, option, quoted, unreadable, warn

HeaderTest = Callable[[list[str]], bool]

_SEPARATORS = (",", "\t", ";", "|")
_ONE_BYTE = "\x1f"  # stands in for a longer separator, which the parsers do not take
_SAMPLE_LINES = 60
_BLOCK_BYTES = 1 << 24
_COMMENT = r"(?:[#%]+(?: .*)?|```.*)"  # "#python" is a key
_PREAMBLE = re.compile(rf"(?:[ \t]*{_COMMENT}?\n|\"?sep=(.)\"?\n)*")
_NETWORKX_ATTRIBUTES = re.compile(r" \{(['\"].*)?\}$", re.MULTILINE)
_NAME_THE_SEPARATOR = f"name the separator with {option('separator')}, or in a first line 'sep=;'"


def read_delimited(
    file: InputFile, is_header: HeaderTest, least_width: int, is_edge_file: bool
) -> Sheet:
    """Every row as trimmed text, with any header as the first."""
    text = file.text()
    text += "" if text.endswith("\n") else "\n"
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"Line {line} holds a NUL character. Save the table as UTF-8 CSV, or if it is utf-16, "
            f"say so with {option('encoding')}."
        )
    preamble = _PREAMBLE.match(text)
    assert preamble is not None
    comments, text = preamble[0], text[preamble.end() :]
    if not text:
        raise InputError("It is empty.")
    given = file.dialect.separator
    separator = (is_edge_file and given) or preamble[1] or _separator(text, given, least_width)
    text, delimiter = _as_csv(text, separator)
    lines = _sample(text)
    start = _table_start([_split(line, delimiter) for line in lines], is_header)
    if titles := [line for line in lines[:start] if line.strip(f" {delimiter}")]:
        warn(f"Skipped what stands above the table, from {titles[0][:60]!r}.")
    text = text[sum(len(line) + 1 for line in lines[:start]) :]
    if delimiter == " " or re.search("^[#%]", comments, re.MULTILINE):
        text = _outside_quotes(text, functools.partial(re.sub, rf"\n{_COMMENT}(?=\n)", "\n"))
    table = _without_blanks(_parse(text, delimiter, comments.count("\n") + start))
    if table.num_columns < least_width:
        raise InputError(
            f"It has one column, starting with {quoted(first_row(table))}, but needs a source "
            f"and a target. If it has both, {_NAME_THE_SEPARATOR}."
        )
    if '"""' in text:
        table = pa.table(list(map(_without_browser_quotes, table.columns)), table.column_names)
    last_comment = comments.rstrip().rpartition("\n")[2].lstrip("#% ").replace(separator, delimiter)
    for names in (_split(last_comment, delimiter), last_comment.split()):  # as SNAP and numpy write
        if len(names) == table.num_columns and is_header(names) and not is_header(first_row(table)):
            table = pa.concat_tables([pa.table([[name] for name in names], table.schema), table])
    return Sheet(table, typed=False, separator=separator, comments=comments)


def first_row(table: pa.Table) -> list[str]:
    return [column[0].as_py() for column in table.columns]


def _sample(text: str) -> list[str]:
    return text[:_BLOCK_BYTES].split("\n", _SAMPLE_LINES)[:-1]


def _split(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except (csv.Error, TypeError):  # A cell or a separator that is too long for the module.
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def _separator(text: str, preferred: str | None, least_width: int) -> str:
    """The one that cuts the most lines into the same number of cells. Blanks come last."""
    lines = [line for line in _sample(text) if line.strip()]

    def fitting_lines(separator: str) -> int:
        widths = Counter(len(_split(line, separator)) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    fits = {separator: fitting_lines(separator) for separator in _SEPARATORS}
    most, spaced = max(fits.values()), fitting_lines(" ")
    best = [separator for separator in fits if fits[separator] == most]
    has_attributes = all(map(_NETWORKX_ATTRIBUTES.search, lines)) and not fits["\t"]
    if preferred and (fitting_lines(preferred) >= max(most, 1) or has_attributes):
        return preferred
    if has_attributes and most:
        raise InputError(
            f"Its lines end in attributes, as networkx writes them: {lines[0][:60]!r}. To read it "
            "without them, give --separator ' ' (separator=' ' in Python). To keep them, save CSV."
        )
    if has_attributes or _is_numbers_and_blanks(lines, text):
        return " "
    if 2 * most < len(lines) and (spaced == len(lines) or (least_width > 1 and spaced > most)):
        return " "
    if len(best) > 1 and most:
        raise InputError(
            f"Each of {quoted(best)} could separate its cells: {lines[0][:60]!r}. To say which, "
            f"{_NAME_THE_SEPARATOR}."
        )
    return best[0]


def _is_numbers_and_blanks(lines: list[str], text: str) -> bool:
    """Whether each line starts with two numbers, or bare numbers mix tabs with spaces."""
    if all(re.match(r"\s*\d+ +\d+(\s|$)", line) for line in lines):
        return True
    return " " in text and "\t\t" not in text and not re.search(r"[^0-9.\s]", text)


def _as_csv(text: str, separator: str) -> tuple[str, str]:
    """The text in the one form that the parser takes, and its separator of one byte."""
    if "\\" in text and _escapes_with_backslashes(text, separator):
        text = re.sub(r'\\(["\\])', lambda match: '""' if match[1] == '"' else "\\", text)
    if separator == " ":
        text = _NETWORKX_ATTRIBUTES.sub("", text)
        return _outside_quotes(text, _single_spaced).lstrip(" "), separator
    if '"' in text and f"{separator} " in text:  # Padding would hide an opening quote.
        padding = re.compile(rf"(?<={re.escape(separator)}) +\Z")
        text = _outside_quotes(text, functools.partial(padding.sub, ""))
    if len(separator.encode()) == 1:
        return text, separator
    return _outside_quotes(text, lambda part: part.replace(separator, _ONE_BYTE)), _ONE_BYTE


def _escapes_with_backslashes(text: str, separator: str) -> bool:
    r"""Whether a cell is like `"Bo \"B\" Li"`, which is not CSV, or cypher-shell's `"a\\b"`."""
    is_cypher_shell = re.match(r'[^",\n]+(, [^",\n]+)+\n', text)
    escaped, border = r'["\\]' if is_cypher_shell else '"', re.escape(separator)
    cell = rf'"(?:[^"\\\n]|\\(?!{escaped}).)*+\\{escaped}(?:[^"\\\n]|\\.)*+"'
    return bool(re.search(rf"(?:^|{border}) *{cell}(?:{border}|$)", text, re.MULTILINE))


def _without_browser_quotes(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Neo4j Browser exports every text with quotes of its own, inside those of CSV."""
    if not all_match(cells[1:], r'(?s)".*"|null|-?[0-9.]*'):
        return cells
    return pc.replace_substring(
        pc.replace_substring_regex(cells, r'(?s)^"(.*)"$', r"\1"), r"\"", '"'
    )


def _single_spaced(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace(" \n", "\n").replace("\n ", "\n")


def _outside_quotes(text: str, change: Callable[[str], str]) -> str:
    parts = text.split('"')
    parts[::2] = map(change, parts[::2])
    return '"'.join(parts)


def _table_start(rows: list[list[str]], is_header: HeaderTest) -> int:
    """The first row below any title. A title ends at a header, or at an empty row."""
    widths = Counter(len(row) for row in rows if any(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    filled = [sum(map(bool, row)) for row in rows]
    wide = [at for at, row in enumerate(rows) if len(row) == width and filled[at]]
    for at in wide:
        could_be_data = any(filled[above] >= filled[at] for above in wide if above < at)
        if is_header(rows[at]):
            if not could_be_data or not filled[at - 1]:
                return at
            break
    first = next((at for at in wide if filled[at] >= min(width, 2)), 0)
    below_remarks = all(row[0].startswith(("#", "%")) for row in rows[:first] if row)
    return first if below_remarks or not filled[first - 1] else 0


def _parse(text: str, delimiter: str, lines_above: int) -> pa.Table:
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        content = row.text.strip().strip(delimiter)
        if not content or (content.startswith(("#", "%", "```")) and row.actual_columns == 1):
            return "skip"
        ragged.append(row)
        return "error"

    has_quotes, most_columns = '"' in text, text.count(delimiter, 0, text.find("\n")) + 100
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(
                autogenerate_column_names=True, block_size=_BLOCK_BYTES, use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=has_quotes, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(
                column_types={f"f{i}": pa.large_string() for i in range(most_columns)},
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise unreadable("CSV", error) from error
        row = ragged[0]
        line = lines_above + text.count("\n", 0, text.find(f"\n{row.text}\n")) + 2
        raise InputError(
            f"Line {line} has {row.actual_columns} cells, but the first row has "
            f"{row.expected_columns}: {row.text[:80].replace(_ONE_BYTE, ' ')!r}. Mend or remove "
            f"the odd line, or {_NAME_THE_SEPARATOR}."
        ) from error
    if has_quotes and table.columns[-1][-1].as_py().endswith("\n") and text[-2] != '"':
        raise InputError("A quotation mark is opened and never closed.")
    return table


def _without_blanks(table: pa.Table) -> pa.Table:
    """Trim the cells, and drop the rows and the last columns that hold nothing."""
    columns = [pc.utf8_trim_whitespace(column) for column in table.columns]
    filled = [pc.not_equal(column, "") for column in columns]
    while columns and not pc.any(filled[-1]).as_py():
        del columns[-1], filled[-1]
    if not columns:
        raise InputError("It is empty.")
    table = pa.table(columns, names=table.column_names[: len(columns)])
    kept = functools.reduce(pc.or_, filled)
    return table if pc.all(kept).as_py() else table.filter(kept)
