"""Writes the table of `plain.csv` as workbooks, with openpyxl, xlwt and odfpy, and compressed."""

import csv
import datetime as dt
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableRow
from odf.text import P
from openpyxl.utils.datetime import CALENDAR_MAC_1904

HERE = Path(__file__).parent
NAMES = ["zip", "region", "Sales 2023", "Sales 2024", "day", "open"]
ROWS = [
    ["02134", "North", 1.234, 10, dt.datetime(2024, 2, 29), True],
    ["10001", "North", 2.125, None, dt.datetime(1999, 12, 31, 13, 5), False],
    ["00501", 'South, "far"', -3.375, 30, dt.datetime(1904, 3, 1), True],
]
# As people lay it out: a title, a header of two rows, a merged region, and an empty row.
LAID_OUT = [
    ["Shops in March"],
    [],
    ["zip", "region", "Sales", None, "day", "open"],
    [None, None, 2023, 2024],
    [*ROWS[0][:3], "10", *ROWS[0][4:]],
    [ROWS[1][0], None, ROWS[1][2], "#DIV/0!", *ROWS[1][4:]],
    [],
    ROWS[2],
]
# The first and last row, and the first and last column, from 0.
MERGED = [(0, 0, 0, 5), (2, 2, 2, 3), (4, 5, 1, 1), *((2, 3, j, j) for j in (0, 1, 4, 5))]


def xlsx(name: str, is_1904: bool) -> None:
    book = openpyxl.Workbook()
    if is_1904:
        book.epoch = CALENDAR_MAC_1904
    book.active.title = "Empty"
    hidden, sheet, notes = (book.create_sheet(title) for title in ("Hidden", "Shops", "Notes"))
    hidden.sheet_state = "hidden"
    for row in [["secret", "n"], ["a", 1]]:
        hidden.append(row)
    for row in [
        ["price", "rate", "time"],
        ["1,5", 1.234, dt.time(1, 30)],
        ["2,05", 2.345, dt.timedelta(hours=30)],
    ]:
        notes.append(row)
    for row in LAID_OUT:
        sheet.append(row)
    for top, bottom, left, right in MERGED:
        sheet.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    book.save(HERE / name)


def xls(name: str, is_1904: bool) -> None:
    book = xlwt.Workbook()
    book.dates_1904 = is_1904
    sheet = book.add_sheet("Shops")
    for i, row in enumerate(LAID_OUT):
        for j, value in enumerate(row):
            if value == "#DIV/0!":
                sheet.row(i).set_cell_error(j, value)
            elif isinstance(value, dt.datetime):
                sheet.write(i, j, value, xlwt.easyxf(num_format_str="DD/MM/YYYY hh:mm"))
            elif value is not None:
                sheet.write(i, j, value)
    for region in MERGED:
        sheet.merge(*region)
    book.save(HERE / name)


def ods_cell(value: object, i: int, j: int) -> object:
    if value is None:
        is_covered = any(
            top <= i <= bottom and left <= j <= right for top, bottom, left, right in MERGED
        )
        return CoveredTableCell() if is_covered else TableCell()
    if isinstance(value, bool):
        cell = TableCell(valuetype="boolean", booleanvalue=str(value).lower())
    elif isinstance(value, dt.datetime):
        cell = TableCell(valuetype="date", datevalue=value.isoformat())
    elif isinstance(value, str):
        cell = TableCell(valuetype="string")
    else:
        cell = TableCell(valuetype="float", value=value)
    cell.addElement(P(text=str(value)))
    for top, bottom, left, right in MERGED:
        if (top, left) == (i, j):
            cell.setAttribute("numberrowsspanned", bottom - top + 1)
            cell.setAttribute("numbercolumnsspanned", right - left + 1)
    return cell


def ods(name: str) -> None:
    book, table = OpenDocumentSpreadsheet(), Table(name="Shops")
    for i, values in enumerate(LAID_OUT):
        table.addElement(row := TableRow())
        for j, value in enumerate(values or [None]):
            row.addElement(ods_cell(value, i, j))
    # Spreadsheets end a sheet with its million empty rows.
    table.addElement(rest := TableRow(numberrowsrepeated=1_048_000))
    rest.addElement(TableCell(numbercolumnsrepeated=1024))
    book.spreadsheet.addElement(table)
    book.save(HERE / name)


with open(HERE / "plain.csv", "w", newline="") as file:
    csv.writer(file, lineterminator="\n").writerows([NAMES, *ROWS])
for codec, extension in [("gzip", "gz"), ("zstd", "zst")]:
    with pa.CompressedOutputStream(HERE / f"plain.csv.{extension}", codec) as packed:
        packed.write((HERE / "plain.csv").read_bytes())
pd.DataFrame(ROWS, columns=NAMES).to_excel(HERE / "plain.xlsx", index=False)
xlsx("1900.xlsx", False)
xlsx("1904.xlsx", True)
xls("1900.xls", False)
xls("1904.xls", True)
ods("shops.ods")
