"""One reader for logs and trajectories, as people really save them."""

from looprig.tables.log import add_table_options, read_log
from looprig.tables.reading import read_table
from looprig.tables.table import Table

__all__ = ["Table", "add_table_options", "read_log", "read_table"]
