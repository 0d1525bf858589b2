"""The fees of the registered ids, for symbols that they do not trade themselves."""

import gymnasium
import pytest

from mtsim_marl import InputError


def test_another_symbol_pays_the_fee_of_its_kind_or_needs_one():
    assert gymnasium.make("forex-hedge-v0").fee("EURJPY") == 0.03
    assert gymnasium.make("stocks-hedge-v0").fee("IBM") == 0.2
    with pytest.raises(InputError, match="no fee for SOLUSD"):
        gymnasium.make("crypto-hedge-v0").fee("SOLUSD")
