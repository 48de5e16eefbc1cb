"""The one reader of tables: delimited text, workbooks, Parquet, JSON Lines and data frames.

Cells are taken as they were written and converted, strictly, by their declared role. Whatever is
ambiguous or malformed is an error that names its place.
"""

from eyecatch.data.reading.cells import Column, Role
from eyecatch.data.reading.database import connect
from eyecatch.data.reading.ids import JOINT, padded_id
from eyecatch.data.reading.layout import Layout
from eyecatch.data.reading.part import MISSING, fold
from eyecatch.data.reading.roles import LABELS, SPLITS, categories_of, category_of, trim
from eyecatch.data.reading.sources import Source, files_of, find_files
from eyecatch.data.reading.table import Loaded, first_rows, original_rows, read_table

__all__ = [
    "JOINT",
    "LABELS",
    "MISSING",
    "SPLITS",
    "Column",
    "Layout",
    "Loaded",
    "Role",
    "Source",
    "categories_of",
    "category_of",
    "connect",
    "files_of",
    "find_files",
    "first_rows",
    "fold",
    "original_rows",
    "padded_id",
    "read_table",
    "trim",
]
