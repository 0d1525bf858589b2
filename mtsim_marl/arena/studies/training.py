"""Training a policy for a game, with Stable-Baselines3's PPO."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mtsim_marl.agents.policies.policy import Policy
from mtsim_marl.arena.workers import Progress
from mtsim_marl.market.checks import check_count
from mtsim_marl.market.games import Game

DEFAULT_STEPS, MOST_STEPS = 1_000_000, 10**12
MOST_SEED = 2**32 - 1
_SLOTS = 512  # markets times learners
_LONGEST_ROLLOUT = 48


def train(
    game: str | Game | None = None,
    *,
    steps: int = DEFAULT_STEPS,
    seed: int = 0,
    sample: bool = False,
    progress: Progress | None = None,
    **keywords: Any,
) -> Policy:
    """One policy for all the seats that `opponents` leave, after about so many `steps`.

    The keywords are those of `VectorMarket` and of `for_learners`. It needs the sb3 extra.
    """
    from mtsim_marl.integrations import sb3

    # isort: split
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    steps, seed = check_count("steps", steps, MOST_STEPS), check_count("seed", seed, MOST_SEED, 0)
    markets = keywords.pop("n_markets", None)
    small = sb3.make_env(1, game=game, **keywords)
    setup = small.markets.setup
    length = min(setup.most_steps, setup.rules["max_cycles"].item())
    env = sb3.make_env(markets or math.ceil(_SLOTS / small.num_envs), game=game, **keywords)
    rollout, gamma = (length, 1.0) if length <= _LONGEST_ROLLOUT else (_LONGEST_ROLLOUT, 0.99)
    is_discrete = env.markets.units.interface.action == "discrete"

    def go_on(*_: object) -> bool:
        if progress:
            progress(min(model.num_timesteps, steps), steps)
        return True

    with _one_thread():
        model = PPO(
            "MlpPolicy",
            VecNormalize(env, norm_obs=False, gamma=gamma),
            learning_rate=lambda share_left: 2e-3 * max(share_left, 0.0),
            n_steps=rollout,
            batch_size=2 * env.num_envs if rollout % 2 == 0 else env.num_envs,
            n_epochs=4,
            gamma=gamma,
            # Below 1, what the critic cannot see, such as the displacement, would bias the policy.
            gae_lambda=1.0 if gamma == 1 else 0.95,
            policy_kwargs={} if is_discrete else {"log_std_init": -1.5},
            seed=seed,
            device="cpu",
        )
        model.learn(steps, go_on)
    return sb3.to_policy(model, env, sample=sample)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Such small networks gain nothing from more, and a seed then gives one policy."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
