"""Checks of single values, with messages in our own words."""

import math
import sys
from functools import cache
from numbers import Integral, Real
from typing import Annotated, Any

import numpy as np
from annotated_types import Predicate
from pydantic import AfterValidator, Field, InstanceOf, TypeAdapter

from mtsim_marl.errors import InputError

MOST_MONEY = 1e15


class Takes:
    """A check against a pydantic type and its constraints, with a message in our own words."""

    def __init__(self, words: str, kind: Any, **constraints: Any) -> None:
        self.words, self.constraints = words, constraints
        self.adapter: TypeAdapter[Any] = TypeAdapter(Annotated[kind, Field(**constraints)])

    def __call__(self, name: str, value: Any) -> Any:
        try:
            return self.adapter.validate_python(value)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be {self.words}, not {value!r}.") from None


def is_number(value: Any) -> bool:
    if isinstance(value, int) and abs(value) > sys.float_info.max:  # no float could hold it
        return False
    return isinstance(value, Real) and not isinstance(value, bool)


def number(words: str, **bounds: float) -> Takes:
    # Not `float`, which would turn 1 into 1.0 in the stored settings.
    return Takes(f"a number {words}", Annotated[Any, Predicate(is_number)], **bounds)


@cache
def count(most: int, least: int = 1) -> Takes:
    # A plain int: a narrow numpy one would overflow, or have the engine compiled anew.
    whole = Annotated[InstanceOf[Integral], Predicate(is_number), AfterValidator(int)]
    return Takes(f"a whole number from {least} to {most:,}", whole, ge=least, le=most)


def check_count(name: str, value: Any, most: int, least: int = 1) -> int:
    return count(most, least)(name, value)


def check_seed(seed: Any) -> int:
    return check_count("seed", seed, 2**64 - 1, least=0)


FLAG = Takes("True or False", InstanceOf[bool] | InstanceOf[np.bool_])
MONEY = number(f"from 0 to {MOST_MONEY:g}", ge=0, le=MOST_MONEY)
LEVERAGE = number("above 0, up to a million", gt=0, le=1e6)
FINITE = number("that is 0 or more", ge=0, lt=math.inf)
