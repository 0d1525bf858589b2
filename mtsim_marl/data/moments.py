"""Times as the engine counts them and as Python shows them, and the names of time zones."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import available_timezones

from mtsim_marl.errors import InputError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def microseconds(time: datetime) -> int:
    """Since the Unix epoch. A time with no zone is in UTC."""
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


def from_seconds(unix_seconds: int) -> datetime:
    # `datetime.fromtimestamp` refuses times before 1970 on Windows.
    return _EPOCH + timedelta(seconds=int(unix_seconds))


def zone_named(name: object) -> str:
    """The IANA name for a zone's name in any letter case, or for whole hours such as UTC+2."""
    text = str(name).strip().lower()
    if offset := re.fullmatch(r"(?:utc|gmt)?([+-]\d\d?)(?::?00)?", text):
        text = f"etc/gmt{-int(offset[1]):+d}"  # these names have their signs reversed
    zones = {zone.lower(): zone for zone in available_timezones() - {"localtime", "Factory"}}
    if text not in zones:
        raise InputError(
            f"Unknown time zone {name!r}. Give a name such as America/New_York, or UTC+2."
        )
    return zones[text]
