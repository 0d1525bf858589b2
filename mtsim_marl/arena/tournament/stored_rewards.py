"""The reward functions of a tournament's roles, for its workers and its folder."""

import hashlib
import inspect
import sys
from typing import Any

import cloudpickle

from mtsim_marl.arena.tournament.fingerprint import fingerprint
from mtsim_marl.arena.tournament.packing import locate
from mtsim_marl.data.limits import check_limit
from mtsim_marl.errors import InputError
from mtsim_marl.market.settings import Settings

LARGEST_REWARDS = 2**30


def pack_rewards(settings: Settings) -> tuple[bytes, str]:
    """By agent, with None for the setting `role`, and their digest. Empty if there are none."""
    roles = [(None, settings.role), *(settings.roles or {}).items()]
    functions = {name: r.reward for name, r in roles if r and callable(r.reward)}
    if not functions:
        return b"", ""
    # A module of the user's own is carried along, since a worker may not find it.
    modules = {inspect.getmodule(function) for function in functions.values()}
    own = [m for m in modules if m and m.__name__ in sys.modules and locate(m.__name__)[0]]
    try:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        content = cloudpickle.dumps(functions)
        check_limit("The size of the reward functions in bytes", len(content), LARGEST_REWARDS)
        return content, hashlib.sha256(fingerprint(functions)[0]).hexdigest()
    except TypeError as error:
        raise InputError(f"A role's reward cannot be sent to a worker: {error}.") from error
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def unpack_rewards(content: bytes) -> dict[str | None, Any]:
    return dict(cloudpickle.loads(content)) if content else {}
