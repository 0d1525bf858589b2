"""RLlib: one market as a `MultiAgentEnv`. Importing this starts no part of Ray."""

from collections.abc import Mapping
from typing import Any

from mtsim_marl.envs.learning.policy import Policy
from mtsim_marl.envs.market import parallel_env
from mtsim_marl.errors import needing
from mtsim_marl.integrations.keywords import build

with needing("rllib"):
    from ray.rllib.env.multi_agent_env import MultiAgentEnv


def make_env(**keywords: Any) -> "MarketMultiAgentEnv":
    """The keywords are those of `parallel_env` and of `for_learners`."""
    return MarketMultiAgentEnv(keywords)


def to_policy(module: Any, env: "MarketMultiAgentEnv") -> Policy:
    """The deterministic actions of PPO's default `RLModule`, from `algorithm.get_module(id)`."""
    encoders = module.encoder
    encoder = encoders.actor_encoder if hasattr(encoders, "actor_encoder") else encoders.encoder
    return Policy.from_torch([encoder, module.pi], env.market)


class MarketMultiAgentEnv(MultiAgentEnv):
    """Give RLlib this class as `env`, and the keywords of `make_env` as `env_config`."""

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self.market = market = build(parallel_env, config or {})
        self.possible_agents = list(market.possible_agents)
        self.agents = list(market.possible_agents)
        self.observation_spaces = {agent: market.observation_space(agent) for agent in self.agents}
        self.action_spaces = {agent: market.action_space(agent) for agent in self.agents}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        observations, infos = self.market.reset(seed, options)
        self.agents = list(observations)
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        observations, rewards, terminated, truncated, infos = self.market.step(actions)
        self.agents = list(observations)  # RLlib counts an agent in at the step that ends it
        # Not `all()` of each: when one agent is bust as the rest are truncated, neither would hold.
        is_over, is_cut = not self.market.agents, any(truncated.values())
        terminated["__all__"], truncated["__all__"] = is_over and not is_cut, is_over and is_cut
        return observations, rewards, terminated, truncated, infos

    def close(self) -> None:
        self.market.close()
