"""Rows."""

from race.row import Row

ROWS: list[Row] = []
