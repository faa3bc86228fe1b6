"""The columns of a file of token log-probabilities, and telling such a file from its start."""

import re
from contextlib import suppress
from pathlib import Path

from mia_engine.core.errors import InputError

LOG_PROBS, TOKENS, BASE = "log_probs", "tokens", "base_"
FIGURES = (LOG_PROBS, "is_top", "entropy", "spread", "usual")
_START_BYTES = 2**20
_NAMED = re.compile(rb'(?:^|[,;\t|{])\s*"?log_probs"?\s*(?:[,;\t|:]|$)', re.IGNORECASE)


def holds_token_scores(path: Path) -> bool:
    """Whether a predictions file has a column `log_probs` and no label, if it can be read."""
    import pyarrow as pa

    with suppress(InputError, OSError, pa.ArrowException):
        head = _first_line(path)
        has_label = re.search(_NAMED.pattern.replace(b"log_probs", b"label"), head, re.IGNORECASE)
        return bool(_NAMED.search(head)) and not has_label
    return False


def _first_line(path: Path) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from mia_engine.data.readers import arrow_files, packing

    if parts := arrow_files.parquet_parts(path):
        return ",".join(arrow_files.parts_names(path, parts)).encode()
    with packing.opened(path) as (suffix, file):
        if suffix in packing.PARQUET:
            return ",".join(pq.read_schema(file).names).encode()
        if suffix in packing.FEATHER:
            is_file = file.read(6) == b"ARROW1"
            file.seek(0)
            reader = pa.ipc.open_file(file) if is_file else pa.ipc.open_stream(file)
            return ",".join(reader.schema.names).encode()
        head = file.read(_START_BYTES).replace(b"\0", b"").strip(b"\xef\xbb\xbf\xff\xfe\r\n ")
        return head.partition(b"\n")[0]
