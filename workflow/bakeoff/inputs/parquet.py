"""A user's Parquet file, which is measured before it is unpacked: a few kilobytes can stand for gigabytes."""

import io
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.rows import refuse_twins
from bakeoff.inputs.text import MOST_BYTES, check_count, check_size


def records_in(path: Path, content: bytes) -> list[dict[str, Any]]:
    try:
        file = pq.ParquetFile(io.BytesIO(content))
        refuse_twins(path, 1, file.schema_arrow.names)
        _measure(path, content, file.metadata)
        return list(file.read(use_threads=False).to_pylist())
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise BakeoffError(f"{path}: not a Parquet file that can be read ({error!s:.100})") from None


def _measure(path: Path, content: bytes, metadata: Any) -> None:
    """The metadata counts a text that repeats only once, so the texts are read too, each kept once."""
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    chunks = [(place, group.column(place)) for group in groups for place in range(metadata.num_columns)]
    check_count(path, metadata.num_rows, "rows")
    check_count(path, sum(chunk.num_values for _, chunk in chunks), "values")
    check_size(unpacked := f"{path}, unpacked", sum(group.total_byte_size for group in groups))
    size = sum(chunk.num_values * metadata.schema.column(place).length for place, chunk in chunks)
    texts = [chunk for _, chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    # pyarrow can only spell these out. No text is longer than its chunk, which bounds a batch.
    deltas = [chunk for chunk in texts if any(name.startswith("DELTA") for name in chunk.encodings)]
    batch = max(MOST_BYTES // max((chunk.total_uncompressed_size for chunk in deltas), default=1), 64)
    kept_once = {chunk.path_in_schema for chunk in texts} - {chunk.path_in_schema for chunk in deltas}
    file = pq.ParquetFile(io.BytesIO(content), read_dictionary=list(kept_once))
    for number in range(len(groups)):
        for rows in file.iter_batches(min(batch, 2**16), [number], use_threads=False):
            check_size(unpacked, size := size + sum(map(_size, rows.columns)))


def _size(array: Any) -> int:
    if isinstance(array, pa.DictionaryArray):
        return int(pc.sum(pc.take(pc.binary_length(array.dictionary), array.indices)).as_py() or 0)
    if isinstance(array, pa.StructArray):
        return sum(map(_size, array.flatten()))
    return _size(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)
