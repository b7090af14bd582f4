"""Data files as people save them: CSV, workbooks and Parquet, read into columns."""

from derive.workbench.tables.column import Column
from derive.workbench.tables.read import Data, paths_of, read_table
from derive.workbench.tables.records import ReadOptions
from derive.workbench.tables.table import Table

__all__ = ["Column", "Data", "ReadOptions", "Table", "paths_of", "read_table"]
