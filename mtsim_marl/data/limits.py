"""How large a data set and its files may be."""

from pathlib import Path

from mtsim_marl.errors import InputError

MOST_SYMBOLS = 10_000
MOST_BARS = 50_000_000
MOST_CELLS = 500_000_000  # rows times columns, in a table read from a file
LARGEST_STORED_SET = 4 * 2**30
LARGEST_PICKLE = 2**30
LARGEST_SPECS = 16 * 2**20


def check_limit(what: str, count: int, most: int) -> None:
    if count > most:
        raise InputError(f"{what} is {count:,}, and the limit is {most:,}.")


def check_symbol_count(count: int) -> None:
    check_limit("The number of symbols", count, MOST_SYMBOLS)


def check_size(path: Path, most: int) -> None:
    check_limit(f"The size of {path} in bytes", path.stat().st_size, most)


def read_at_most(path: Path, most: int) -> bytes:
    check_size(path, most)
    return path.read_bytes()
