"""Data files as people save them: CSV, TSV, Excel and Parquet, read into columns."""

from derive.workbench.tables.read import read_table
from derive.workbench.tables.records import ReadOptions
from derive.workbench.tables.table import Column, Table

__all__ = ["Column", "ReadOptions", "Table", "read_table"]
