"""A single market's report as PettingZoo gives it: in dicts by agent."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mtsim_marl.engine.observing import QUOTE_FIELDS
from mtsim_marl.envs.spaces import observation_space
from mtsim_marl.market.observations import observation_parts, order_infos, own_features
from mtsim_marl.market.runtime import Runtime


class Reporter:
    """It holds views of the runtime's report, since making them takes longer than copying them."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, setup = runtime, runtime.setup
        shown, (money, *by_row) = runtime.report
        self._further_keys = ("levels", "pending") * setup.settings.order_fields
        self._further_keys += ("mandate",) * bool(setup.roles)
        self._keys: dict[str, Any] = dict.fromkeys(observation_space(setup))
        # The observations end to end, as one record, from which a copy is quickly cut into parts.
        parts = observation_parts(shown, setup) | {"features": shown.window.view("f4")}
        parts["quotes"] = shown.quotes[..., None].view("f4")
        keys = ("features", "quotes", "clock", "account", "positions", *self._further_keys)
        self._layout = np.dtype([(key, "f4", parts[key].shape[1:]) for key in keys])
        self._bytes = [part.reshape(-1).view(np.uint8).data for part in shown if part.size]
        self._time, self._rewards = shown.moment["time"], runtime.flags.reward[0]
        self._money, self._by_row = money[0, :, None].view("f8"), [part[0] for part in by_row]

    def report(self, names: Sequence[str | None]) -> tuple[dict[str, Any], ...]:
        """Observations, rewards and infos, for the seats that have a name.

        Agents share the public arrays, so all observations are read-only.
        """
        copy = np.ndarray((), self._layout, b"".join(self._bytes))
        shared = self._keys.copy()
        shared["features"], shared["clock"] = copy["features"], copy["clock"]
        shared.update(zip(QUOTE_FIELDS, copy["quotes"].T, strict=False))
        if self._runtime.setup.features is not None:
            shared["features"] = self._own_features()
        time, (statuses, filled, prices) = self._time.item(), self._by_row
        private = self._money.tolist(), copy["account"], copy["positions"]
        by_row = statuses.copy(), filled.copy(), prices.copy()
        seats = zip(names, self._rewards.tolist(), *private, *by_row, strict=False)

        observations, rewards, infos = {}, {}, {}
        for agent, reward, figures, account, positions, status, fills, fill_prices in seats:
            if agent is None:
                continue
            rewards[agent] = reward
            own = observations[agent] = shared.copy()
            own["account"], own["positions"] = account, positions
            balance, equity, margin, free_margin, net_worth = figures
            infos[agent] = {
                "time": time,
                "balance": balance,
                "equity": equity,
                "margin": margin,
                "free_margin": free_margin,
                "net_worth": net_worth,
                "status": status,
                "filled": fills,
                "fill_price": fill_prices,
            }
        if self._further_keys:
            self._add_further(copy, observations, infos)
        return observations, rewards, infos

    def _own_features(self) -> np.ndarray:
        features = np.asarray(own_features(self._runtime.report.observations, self._runtime.setup))
        features.flags.writeable = False
        return np.asarray(features[0])

    def _add_further(
        self, copy: np.ndarray, observations: dict[str, Any], infos: dict[str, Any]
    ) -> None:
        runtime, added = self._runtime, {}
        if runtime.setup.settings.order_fields:
            added = order_infos(runtime.markets, runtime.report.infos.status)
        for agent, own in observations.items():
            seat = runtime.roster.seat_of(agent)
            own |= {key: copy[key][seat] for key in self._further_keys}
            infos[agent] |= {key: part[0, seat] for key, part in added.items()}
