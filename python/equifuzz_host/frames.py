"""The wire to the worker, as src/executor/host/frames.ts describes it."""

from __future__ import annotations

import json
import struct
from typing import Any, BinaryIO

PREFIX = struct.Struct("<II")


def read_frame(stream: BinaryIO) -> tuple[Any, bytes] | None:
    prefix = stream.read(PREFIX.size)
    if len(prefix) < PREFIX.size:
        return None
    header_length, payload_length = PREFIX.unpack(prefix)
    return json.loads(stream.read(header_length)), stream.read(payload_length)


def write_frame(stream: BinaryIO, header: object, payload: bytes = b"") -> None:
    text = json.dumps(header).encode()
    stream.write(PREFIX.pack(len(text), len(payload)) + text + payload)
    stream.flush()


def write_failure(stream: BinaryIO, error: BaseException) -> None:
    """Says that the backend can't be loaded."""
    write_frame(stream, {"failed": f"{type(error).__name__}: {error}".splitlines()[0]})
