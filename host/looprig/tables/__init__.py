"""One reader for logs and trajectories, as people really save them."""

from looprig.tables.log import read_log
from looprig.tables.options import TableOptions, add_table_options
from looprig.tables.table import Table, open_table

__all__ = ["Table", "TableOptions", "add_table_options", "open_table", "read_log"]
