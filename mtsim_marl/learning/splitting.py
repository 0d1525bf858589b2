"""Dates to train on, and later ones to test on."""

from datetime import date, timedelta
from typing import Any

from mtsim_marl.data import MarketData
from mtsim_marl.data.calendar import build_calendar
from mtsim_marl.data.forking import fork_safe
from mtsim_marl.errors import InputError
from mtsim_marl.files import StrPath
from mtsim_marl.market.settings import Settings


def split_by_date(
    data: StrPath | MarketData, test: float | str | date = 0.25
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Keywords for a training and a test market. `test` is a share of the days, or a first date."""
    dates = _dates_of(Settings(data).data)
    if isinstance(test, int | float):
        if not 0 < test < 1:
            raise InputError(f"test must be a date, or a share between 0 and 1, not {test}.")
        test = dates[int(len(dates) * (1 - test))]
    first = Settings(start=test).start
    if not isinstance(first, date) or not dates[0] < first <= dates[-1]:
        raise InputError(
            f"The test must start after {dates[0]} and by {dates[-1]}, not on {first}."
        )
    return {"data": data, "end": first - timedelta(days=1)}, {"data": data, "start": first}


@fork_safe
def _dates_of(source: StrPath | MarketData) -> list[date]:
    data = source if isinstance(source, MarketData) else MarketData.load(source)
    times = {symbol: table["time"] for symbol, table in data.tables.items()}
    return list(build_calendar(times, data.clock).dates.tolist())
