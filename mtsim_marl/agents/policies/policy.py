"""A trained network as an `Agent`, in a file that needs no trainer and holds no code."""

import copy
import json
import math
import operator
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from mtsim_marl.agents.agent import Trader
from mtsim_marl.agents.policies import probing
from mtsim_marl.agents.policies.games import check_game, describe_game
from mtsim_marl.agents.policies.network import Network
from mtsim_marl.data.moments import from_seconds
from mtsim_marl.engine.codes import SELL_STOCK
from mtsim_marl.engine.observing import Observations, floats
from mtsim_marl.errors import InputError
from mtsim_marl.files import StrPath, check_version, opening_archive, refusing_damage
from mtsim_marl.learning.actions import QUOTE_LIFE
from mtsim_marl.learning.conditions import conditions_of, differences, without_repeats
from mtsim_marl.learning.interface import Interface
from mtsim_marl.learning.units import LEVELS, Units
from mtsim_marl.market.array_batch import ArrayBatch
from mtsim_marl.market.setup import Setup
from mtsim_marl.market.turns import Turns
from mtsim_marl.writing import archive_kind, replacing

FORMAT_VERSION = 2
MOST_BYTES = 2**31
_TOLERANCE = 1e-4  # of the largest output: float32 sums depend on their order
KIND = archive_kind("a saved policy", "about.npy")


class Policy(Trader):
    """A multilayer perceptron, with the settings of the wrapper that it was trained through.

    Its first outputs are the action, or the five logits of each symbol in turn. It takes the
    likeliest action, unless it `samples`. On the command line, a `.policy` file is an agent.
    """

    def __init__(self, path: StrPath) -> None:
        foreign = f"{path} is not a policy saved by mtsim-marl, or it is cut short or damaged"
        with refusing_damage(foreign), opening_archive(path, MOST_BYTES) as archive:
            about = json.loads(_read(archive, "about.npy").item())
            check_version(path, about["format_version"], FORMAT_VERSION)
            names = (name for name in archive.namelist() if name != "about.npy")
            self._adopt(about, {name.removesuffix(".npy"): _read(archive, name) for name in names})

    @classmethod
    def from_torch(
        cls,
        networks: Iterable[Any],
        env: Any,
        *,
        act: Callable[[np.ndarray], Any] | None = None,
        sample: bool = False,
        deviation: Any = None,
    ) -> "Policy":
        """From torch modules that are applied in turn, and the `for_learners` market they saw.

        It refuses modules whose own output gives other actions than the policy does. If they
        cannot be called in turn, `act` gives their likeliest actions for a batch of observations.
        With `sample` it draws its actions: from the logits, or with this standard `deviation`.
        """
        env, networks = getattr(env, "markets", env), list(networks)
        if not hasattr(env, "units"):
            raise InputError(
                f"A policy is saved from the market that for_learners gave, not from {env!r}. "
                "It cannot hold what further wrappers do to observations or actions."
            )
        setup = env.setup
        if env.units.interface.observation != "flat":
            raise InputError("A policy is saved from a market with observation='flat'.")
        network = Network.from_torch(networks)
        arrays = dict(network.arrays)
        if sample and env.units.interface.action != "discrete":
            arrays["deviation"] = _check_deviation(deviation, env.units.action_size)
        if sees_features := env.units.sees("features"):
            arrays |= {"features": setup.features, "times": setup.history.times}
        learners = range(env.units.agents)
        about = {
            "format_version": FORMAT_VERSION,
            "interface": asdict(env.units.interface),
            "symbols": list(setup.roster.symbols),
            "window_size": int(setup.settings.window_size),
            "bar_seconds": int(setup.history.bar_seconds),
            "layers": network.layers,
            "samples": bool(sample),
            "roles": list(env.units.roles),
            "game": describe_game(setup),
            "trained_with": without_repeats(
                conditions_of(setup, seat, setup.roster.symbols) for seat in learners
            ),
        }
        policy = cls.__new__(cls)
        try:
            policy._adopt(about, arrays)
            policy.predict(np.zeros(env.units.observation_space().shape, np.float32))
        except ValueError as error:
            raise InputError(
                f"These layers do not lead from the market's observation to its action: {error}"
            ) from error
        with probing.evaluating(networks):
            policy._check_against(
                networks, act, probing.probes(setup, network.inputs, sees_features)
            )
        return policy

    @property
    def samples(self) -> bool:
        """Whether it draws its actions, from the seed of its seat."""
        return bool(self._about.get("samples"))

    @property
    def game(self) -> dict[str, Any] | None:
        """The game of its training: its name, its `players`, and the settings that were changed."""
        return copy.deepcopy(self._about.get("game"))

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write one file, whole or not at all. Name it `.policy` for the command line.

        A file that is not a policy is replaced only with `overwrite`.
        """
        with replacing(path, KIND, overwrite) as draft, draft.open("wb") as file:
            np.savez(file, about=json.dumps(self._about, default=float), **self._arrays)  # type: ignore[arg-type]

    def predict(self, observations: np.ndarray) -> np.ndarray:
        """The likeliest actions for flat observations with any leading axes."""
        return self._likeliest(self._network(observations))

    def differences(self, setup: Setup, seat: int) -> list[str]:
        """How this seat's settings differ from those of its training, if its file holds them."""
        symbols = self._symbols_among(setup.roster.symbols)
        trained = self._about.get("trained_with", [])
        return differences(trained, conditions_of(setup, seat, symbols))

    def act_on_arrays(self, turns: Turns) -> ArrayBatch:
        """The orders that the network's action stands for."""
        own, window = self._about["symbols"], self._about["window_size"]
        ids = np.array([*map(turns.company_id, self._symbols_among(turns.symbols))])
        if len(ids) != len(own):
            raise InputError(
                f"The policy needs the symbols {', '.join(own)}, or {len(own)} others."
            )
        if turns.present.observations.window.shape[1] < window:
            raise InputError(f"The policy needs a window_size of {window} or more.")
        shown, features = _own_view(turns, ids, window), self._features_in(turns, window)
        width, roles = 0 if features is None else features.shape[2], self._about.get("roles", [])
        make_units = partial(Units, self.interface, [turns.terms], ids, window, width, roles)
        units: Units = turns.kept.lasting((self, turns.terms), make_units)
        if units.kinds == ["schedule"] and not shown.mandates["has_mandate"].any():
            raise InputError(
                "The policy needs a role with a mandate. Give the game or the role that it was "
                "trained in, as with --game."
            )
        has_book = units.sees("book") and turns.present.observations.pending.size
        flat = units.flat(
            units.observe(shown, features, turns.kept, book=turns.present if has_book else None)
        )
        if flat.shape[2] != self._network.inputs:
            raise InputError("The policy is damaged: its layers do not fit its observation.")
        values = units.check(self._decide(flat, turns), turns.asked.shape, "policy's action")
        symbols, operations, lots, limits, *_ = (
            c[:, 0] for c in units.batches(values, shown).columns
        )
        lots, symbols = np.where(operations == SELL_STOCK, -lots, lots), ids[symbols.astype(int)]
        if units.kinds != ["quotes"]:
            return turns.batch().trade(lots, symbols=symbols, if_room=True)
        batch = turns.batch().cancel(np.isin([range(len(turns.symbols))], ids), if_room=True)
        return batch.trade(lots, limits, symbols=symbols, if_room=True, until=QUOTE_LIFE)

    def _decide(self, observations: np.ndarray, turns: Turns) -> np.ndarray:
        """The network runs only where the seat is asked, which in a pool is few of the markets."""
        asked = turns.asked[:, 0]
        found = self._by_symbol(self._network(observations[asked, 0]))
        values = np.zeros((len(asked), 1, *found.shape[1:]), found.dtype)
        values[asked, 0] = found
        is_discrete = self.interface.action == "discrete"
        if self.samples:
            from scipy.special import ndtri

            chances = np.maximum(turns.random(values[0].size), 1e-300).reshape(values.shape)
            gumbel = -np.log(-np.log(chances))
            values = values + (
                gumbel if is_discrete else ndtri(chances) * self._arrays["deviation"]
            )
        return values.argmax(axis=-1) if is_discrete else values

    def _features_in(self, turns: Turns, window: int) -> np.ndarray | None:
        """The user's own features travel with the policy, for all the dates of its data."""
        if "features" not in self._arrays:
            return None
        times, now = self._arrays["times"], turns.time
        bars = times.searchsorted(now, "right") - 1
        is_outside = (bars < window) | (now >= times[bars] + self._about["bar_seconds"])
        for time in now[is_outside & turns.asked][:1]:
            raise InputError(f"The policy's own features do not cover {from_seconds(time)}.")
        return self._arrays["features"].take(bars + np.arange(-window, 0), axis=0, mode="clip")

    def _adopt(self, about: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self._about, self._arrays = about, arrays
        self.interface = Interface(**about["interface"])
        _check_parts(about, arrays)
        if self.samples and self.interface.action != "discrete":
            _check_deviation(arrays["deviation"], len(about["symbols"]) * self.interface.width)
        self._network = Network(about["layers"], arrays)
        self.predict(np.zeros(self._network.inputs, np.float32))  # raises if the layers do not fit

    def _by_symbol(self, outputs: np.ndarray) -> np.ndarray:
        """The first outputs, as `[..., symbol]`, or as logits `[..., symbol, level]`."""
        symbols = len(self._about["symbols"]) * self.interface.width
        shape = (symbols,) if self.interface.action != "discrete" else (symbols, len(LEVELS))
        return outputs[..., : math.prod(shape)].reshape(*outputs.shape[:-1], *shape)

    def _likeliest(self, outputs: np.ndarray) -> np.ndarray:
        values = self._by_symbol(outputs)
        is_box = self.interface.action != "discrete"
        return np.asarray(values.clip(-1, 1) if is_box else values.argmax(axis=-1))

    def _check_against(
        self, networks: list[Any], act: Callable[[np.ndarray], Any] | None, probes: np.ndarray
    ) -> None:
        outputs = self._network(probes)
        ours, values = self._likeliest(outputs), self._by_symbol(outputs)
        try:
            answer = act(probes) if act else self._likeliest(probing.outputs_of(networks, probes))
            theirs = np.array(answer.tolist(), float).reshape(ours.shape)
        except Exception as error:
            raise InputError(
                "The modules gave no actions to check the policy against: "
                f"{type(error).__name__}: {error}"
            ) from error
        if self.interface.action != "discrete":
            gaps = np.abs(theirs.clip(-1, 1) - ours)
        else:  # by logits, since rounding may break a tie either way
            is_chosen = theirs[..., None] == np.arange(len(LEVELS))
            gaps = values.max(axis=-1) - np.where(is_chosen, values, -np.inf).max(axis=-1)
        if (is_wrong := ~(gaps <= _TOLERANCE * np.abs(values).max())).any():
            raise InputError(
                f"The policy would act otherwise than the modules in {is_wrong.mean():.1%} of "
                f"trials, such as {ours[is_wrong][0]:g} for their {theirs[is_wrong][0]:g}. It "
                "holds only Linear, Tanh and ReLU layers, applied in order in float32, and "
                "nothing else that a forward method, a hook or a distribution does."
            )

    def _symbols_among(self, offered: Sequence[str]) -> Sequence[str]:
        """Its own symbols or, on other data, all of them."""
        own: list[str] = self._about["symbols"]
        return own if set(own) <= set(offered) else offered


def _read(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    try:
        return np.asarray(np.load(archive.open(name), allow_pickle=False))
    except MemoryError:
        raise ValueError("Its header gives a shape that the archive cannot hold.") from None


def _check_parts(about: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Raise `ValueError` now for what would otherwise fail in the middle of a match."""
    if not all(0 < operator.index(about[key]) < 2**63 for key in ("window_size", "bar_seconds")):
        raise ValueError("A window and a bar have a length.")
    symbols = about["symbols"]
    if not symbols or not isinstance(symbols, list) or {*map(type, symbols)} - {str, np.str_}:
        raise ValueError("Symbols are a list of names.")
    trained = about.get("trained_with", [])
    if not isinstance(trained, list) or not all(isinstance(seat, dict) for seat in trained):
        raise ValueError("The settings of training are a list of mappings.")
    roles = about.get("roles", [])
    if not isinstance(roles, list) or {*map(type, roles)} - {str}:
        raise ValueError("Roles are a list of names.")
    check_game(about.get("game"))
    for name, array in arrays.items():
        axes = 2 if name.startswith(("weights", "features")) else 1
        if array.dtype.kind not in "fi" or array.ndim != axes:
            raise ValueError(f"{name} is not numbers along {axes} axes.")
    if "features" in arrays and len(arrays["features"]) != len(arrays["times"]):
        raise ValueError("Features have a row for each time.")


def _check_deviation(given: Any, size: int) -> np.ndarray:
    deviation = np.array(given.tolist() if hasattr(given, "tolist") else given, np.float32)
    if deviation.shape not in ((), (size,)) or not ((deviation >= 0) & (deviation < np.inf)).all():
        raise InputError(
            "To sample such actions, give their standard deviation as deviation=: one number, or "
            f"one for each of the {size}. It cannot depend on the observation."
        )
    return np.full(size, deviation)


def _own_view(turns: Turns, ids: np.ndarray, window: int) -> Observations:
    """Only its seat, symbols and window, with one slot for each symbol, in float32."""
    shown, seat = turns.present.observations, turns.terms.seat
    held = np.zeros((len(turns.asked), 1, len(ids), 1), shown.positions.dtype)
    held["volume"][:, 0, :, 0] = turns.position[:, ids]
    held["profit"][:, 0, :, 0] = shown.positions["profit"][:, seat].sum(axis=2)[:, ids]
    public = (
        shown.window[:, -window:].take(ids, axis=2),
        shown.quotes.take(ids, axis=1),
        shown.clock,
    )
    parts = *public, shown.accounts[:, seat, None], held
    rounded = [part.astype(floats(part.dtype.names, "f4"), "C") for part in parts]
    unused = (
        np.empty(part.ndim * (0,), floats(part.dtype.names, "f4"))
        for part in (shown.levels, shown.pending)
    )
    mandates = shown.mandates[:, seat, None].take(ids[: shown.mandates.shape[2]], axis=2)
    mandates = mandates.astype(floats(mandates.dtype.names, "f4"), "C")
    return Observations._make([*rounded, *unused, mandates, shown.moment])
