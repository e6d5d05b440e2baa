"""Writes an ONNX model that only looks each token up in a table. The numbers are those of onnx.proto."""

import struct

TOKENS = 30522
TABLE = struct.pack("<2f", 3, 4) * TOKENS


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *parts):
    if isinstance(parts[0], int):
        return varint(number << 3) + varint(parts[0])
    payload = b"".join(parts)
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def tiny_graph(takes=b"input_ids", gives=b"states", table=TABLE, table_file=None):
    float32, int64, external = 1, 7, 1
    data = field(9, table)
    if table_file:
        data = field(13, field(1, b"location"), field(2, table_file)) + field(14, external)
    weights = field(5, field(1, TOKENS), field(1, 2), field(2, float32), field(8, b"table"), data)
    node = field(1, field(1, b"table"), field(1, takes), field(2, gives), field(4, b"Gather"))
    inputs = field(11, field(1, takes), field(2, field(1, field(1, int64))))
    outputs = field(12, field(1, gives), field(2, field(1, field(1, float32))))
    return field(1, 8) + field(8, field(2, 13)) + field(7, node, field(2, b"tiny"), weights, inputs, outputs)
