"""Small random changes to bytes and to JSON."""

import copy
import json
import math

NUMBERS = [0, -1, 1, 2, 0.5, 1e-320, 10**6, 2**31, 2**63 - 1, -(2**63), 1e308, -1e308]
NUMBERS += [math.inf, math.nan]
VALUES = [*NUMBERS, 10**400, None, True, "", "x", "\0", "\ud800", [], {}, [[1], []], {"a": None}]


def in_bytes(rng, content):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, length = rng.randrange(len(content) + 1), rng.choice([1, 1, 1, 4, 40])
        stretch = content[at : at + length]
        flipped = bytes(byte ^ 1 << rng.randrange(8) for byte in stretch)
        changes = [flipped, flipped, rng.randbytes(length), b"\xff" * length, b"", stretch * 2]
        content[at : at + length] = rng.choice(changes)
    return bytes(content[: rng.randrange(len(content) + 1)] if rng.random() < 0.05 else content)


def in_json(rng, value):
    """With one value, at any depth, replaced or left out."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.08:
        return rng.choice(VALUES)
    value = copy.copy(value)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.08:
        del value[key]
    else:
        value[key] = in_json(rng, value[key])
    return value


def in_json_text(rng, content):
    if rng.random() < 0.2:
        return in_bytes(rng, content)
    return json.dumps(in_json(rng, json.loads(content))).encode()
