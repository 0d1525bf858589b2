"""TorchRL: one market through its PettingZoo wrapper."""

import warnings
from collections.abc import Iterator
from typing import Any

from mtsim_marl.envs.learning.policy import Policy
from mtsim_marl.envs.market import parallel_env
from mtsim_marl.errors import InputError, needing
from mtsim_marl.integrations.keywords import build

with needing("torchrl"):
    from tensordict.nn import ProbabilisticTensorDictModule
    from torch import nn
    from torchrl.envs import PettingZooWrapper
    from torchrl.modules import MultiAgentMLP, TanhNormal

GROUP = "agents"


def make_env(seed: int | None = None, **keywords: Any) -> PettingZooWrapper:
    """The keywords are those of `parallel_env` and of `for_learners`.

    All agents are in the group "agents". One that is bust stays there, with a false `mask`:
    leave those entries out of the loss.
    """
    env = build(parallel_env, keywords)
    groups = {GROUP: list(env.possible_agents)}
    with warnings.catch_warnings():
        # It warns of every release of PettingZoo but one, which is too old for this package.
        warnings.filterwarnings("ignore", "PettingZoo in TorchRL is tested")
        # By default the first bust would end the episode for everyone.
        return PettingZooWrapper(env, group_map=groups, use_mask=True, done_on_any=False, seed=seed)


def to_policy(actor: Any, env: Any) -> Policy:
    """The deterministic actions of a `ProbabilisticActor` that all agents in `env` share."""
    return Policy.from_torch(_networks(actor), env)


def _networks(module: Any) -> Iterator[Any]:
    if isinstance(module, MultiAgentMLP):
        if module.centralized or not module.share_params:
            raise InputError("A saved MultiAgentMLP needs centralized=False, share_params=True.")
        yield module.get_stateful_net()
    elif isinstance(module, ProbabilisticTensorDictModule):
        if issubclass(module.distribution_class, TanhNormal):
            yield nn.Tanh()
    elif any(
        isinstance(m, MultiAgentMLP | ProbabilisticTensorDictModule) for m in module.modules()
    ):
        for child in module._modules.values():
            yield from _networks(child)
    else:
        yield module
