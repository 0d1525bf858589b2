"""What a user may not expect of a match: drawn prices, and dates that were left out."""

import numpy as np

from mtsim_marl.arena.caveats import tell_of_unchecked
from mtsim_marl.market.past import MIRRORED
from mtsim_marl.market.runtime import Runtime


def notes_on(runtime: Runtime) -> list[str]:
    """Each says how to have it otherwise."""
    setup, clock, notes = runtime.setup, runtime.markets.clocks[0], []
    settings, dates = setup.settings, setup.calendar.dates
    if settings.features and settings.features.unchecked:
        notes.append(tell_of_unchecked(settings.features.unchecked))
    if setup.history.is_mirrored:
        notes.append(MIRRORED)
    elif settings.game:  # whose length and mini-steps are its own
        return notes
    elif (steps := setup.history.steps_per_bar) > 1:
        notes.append(
            f"Prices are drawn: {steps} mini-steps lead from each day's real open to its real "
            "close. For real bars alone, give --steps-per-day 1."
        )
    first, starts, days = (int(setup.rules[k][0]) for k in ("first_day", "start_days", "days"))
    if starts > 1:
        last = first + starts + days - 2
        notes.append(
            f"The seed picked {days:,} of the {last - first + 1:,} trading days from "
            f"{dates[first]} to {dates[last]}. To play them all, give --days all."
        )
    if settings.start and np.datetime64(settings.start) < dates[0]:
        notes.append(f"The data begins on {dates[0]}, after the start that you gave.")
    if settings.start and dates.searchsorted(np.datetime64(settings.start)) < first:
        notes.append(
            f"No match can begin before {dates[first]}, since earlier bars fill the first window. "
            "A lower --window-size needs fewer."
        )
    if settings.end and np.datetime64(settings.end) > dates[-1]:
        notes.append(f"The data ends on {dates[-1]}, before the end that you gave.")
    if clock["cycle"] == settings.max_cycles:
        notes.append(f"--max-cycles ended the match after {settings.max_cycles:,} steps.")
    return notes
