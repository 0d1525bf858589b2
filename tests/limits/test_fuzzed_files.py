"""A mutated file gives a result or an `InputError`."""

import pytest
from fuzzing import FIXTURES, is_accepted

from mtsim_marl import InputError, MarketData, Record

# Seeds from 0, and some later ones that reach a rare fault.
SEEDS = {
    "text": range(80),
    "action": range(200),
    "pickle": [*range(150), 579],
    "set": range(50),
    "record": [*range(25), 150, 1217, 900185],
    "policy": [*range(100), 153, 223, 257, 443, 462, 581],
    "roles": [*range(15), 92, 211],
    "game": range(40),
    "batches": range(60),
    "settings": [*range(60), 109, 585],
    "messages": range(80),
    "league": range(25),
    "tournament": [*range(15), 81, 423],
}


@pytest.mark.parametrize("reader", SEEDS)
def test_a_mutated_file_is_used_or_refused(reader, tmp_path):
    outcomes = {is_accepted(reader, seed, tmp_path) for seed in SEEDS[reader]}
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("table", "field", "value"),
    [
        ("candles", "open", 1e30),
        ("candles", "high", 1e308),
        ("prices", "bid", -1e308),
        ("events", "price", 1e308),
        ("events", "candle", 1),
    ],
)
def test_a_figure_that_could_not_be_drawn_is_found(table, field, value):
    log = Record.load(FIXTURES / "record_version_1.zip").log
    log.tables()[table].rows[field][-1] = value
    with pytest.raises(ValueError, match="out of"):
        log.check()


def test_any_changed_byte_in_a_stored_set_is_found():
    content = (FIXTURES / "format_1.parquet").read_bytes()
    for at, byte in enumerate(content):
        with pytest.raises(InputError, match="damaged"):
            MarketData.from_bytes(content[:at] + bytes([byte ^ 1]) + content[at + 1 :])
