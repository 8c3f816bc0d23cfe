"""Parquet files, which Arrow reads."""

import re

from dtree_fp._support.errors import InputError, Wording
from dtree_fp.records.files.contents import MOST_UNPACKED
from dtree_fp.records.files.typed_tables import TypedTable
from dtree_fp.records.tables import table_of

_ROW_LABELS = re.compile(r"__index_level_\d+__")  # what pandas calls an index without a name


def is_parquet(content: bytes) -> bool:
    # The last test tells a file that was cut short from text that happens to start so.
    return content.startswith(b"PAR1") and (content.endswith(b"PAR1") or content[4:5] == b"\x15")


def parquet_table(content: bytes) -> TypedTable:
    """The table in a Parquet file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        stated = file.metadata
        groups = map(stated.row_group, range(stated.num_row_groups))
        # A column of one value takes next to no room in the file, and 8 bytes a row in memory.
        size = max(sum(g.total_byte_size for g in groups), 8 * stated.num_rows * stated.num_columns)
        if size > MOST_UNPACKED:
            raise InputError(
                f"The file unpacks to more than {MOST_UNPACKED >> 30} GiB, which is the limit. ",
                Wording(
                    "Load it with pyarrow and pass the table to dt.dataset.", "Use fewer rows."
                ),
            )
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file is damaged: {error} Copy it again.") from None
    names = enumerate(table.column_names)
    return TypedTable(table_of(table.select([at for at, n in names if not _ROW_LABELS.match(n)])))
