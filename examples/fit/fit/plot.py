import struct
import zlib

SIZE = 200


def scatter(file, points):
    """Draws the points into a grey PNG."""
    xs, ys = zip(*points)
    rows = [bytearray([255] * SIZE) for _ in range(SIZE)]
    for column, row in zip(pixels(xs), pixels(ys)):
        rows[SIZE - 1 - row][column] = 0
    header = struct.pack(">IIBBBBB", SIZE, SIZE, 8, 0, 0, 0, 0)
    image = zlib.compress(b"".join(b"\0" + row for row in rows))
    file.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", image) + chunk(b"IEND", b""))


def pixels(values):
    low = min(values)
    span = max(values) - low or 1
    return [round((value - low) / span * (SIZE - 1)) for value in values]


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
