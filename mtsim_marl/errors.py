"""The errors for a user's mistakes, and a way to suggest what was meant."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_MOST_CHOICES_SHOWN = 24


class InputError(ValueError):
    """A setting, file, frame or action cannot be used. The message names the cause."""


class MissingExtra(ModuleNotFoundError):
    """A feature needs one of the package's extras. The message says how to install it."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{error}. This needs the {extra} extra. "
            f'In the project\'s folder, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """Say that `name` is not one of `choices`, and which one comes close."""
    known = list(choices)
    by_lower_case = {choice.lower(): choice for choice in known}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    guess = f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
    shown = ", ".join(known[:_MOST_CHOICES_SHOWN]) or "none"
    more = ", ..." if len(known) > _MOST_CHOICES_SHOWN else ""
    return f"Unknown {kind} {name!r}.{guess} Known: {shown}{more}."
