"""Wall clocks: those of time zones, and the brokers' one whose midnight is 17:00 in New York."""

from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from mtsim_marl.data.moments import microseconds, zone_named
from mtsim_marl.errors import InputError

NEW_YORK_CLOSE = "NY+7"


class Clock(NamedTuple):
    """Shows the time of an IANA `zone`, plus `ahead`."""

    name: str
    zone: str
    ahead: timedelta = timedelta()

    @property
    def stored_zone(self) -> str:
        """The zone in which a set keeps this clock's times. UTC, if no zone shows the same."""
        return "UTC" if self.ahead else self.zone

    def to_utc(
        self, local: pl.Expr, ambiguous: Literal["earliest", "latest"] | pl.Expr = "earliest"
    ) -> pl.Expr:
        """From times with no zone. One that the clock skips becomes null."""
        in_zone = (local - self.ahead if self.ahead else local).dt.replace_time_zone(
            self.zone, ambiguous=ambiguous, non_existent="null"
        )
        return in_zone.dt.convert_time_zone("UTC")

    def readings(self, times: pl.Series) -> pl.Series:
        """What it shows at these times, with no zone."""
        return times.dt.convert_time_zone(self.zone).dt.replace_time_zone(None) + self.ahead

    def reading(self, time: datetime) -> int:
        """What it shows at a time, in seconds as if that were UTC. A time with no zone is UTC."""
        aware = time if time.tzinfo else time.replace(tzinfo=UTC)
        offset = aware.astimezone(ZoneInfo(self.zone)).utcoffset() or timedelta()
        return microseconds(aware) // 10**6 + int((offset + self.ahead).total_seconds())


BROKERS_CLOCK = Clock(NEW_YORK_CLOSE, "America/New_York", timedelta(hours=7))


def clock_named(name: object) -> Clock:
    """For NY+7, or for any name that `zone_named` takes."""
    if str(name).strip().upper() == NEW_YORK_CLOSE:
        return BROKERS_CLOCK
    try:
        zone = zone_named(name)
    except InputError as error:
        hint = f"{NEW_YORK_CLOSE} is the clock of brokers whose midnight is 17:00 in New York."
        raise InputError(f"{error} {hint}") from None
    return Clock(zone, zone)
