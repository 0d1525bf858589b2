import tracemalloc

import pytest
from workloads import (
    LearnerWorkload,
    QuotingWorkload,
    RestingWorkload,
    VectorWorkload,
    rates_in_turn,
)


def test_vector_market_against_gym_mtsim(against_gym_mtsim):
    against_gym_mtsim("VectorMarket", VectorWorkload(), ">= 6,000")


def test_two_threads(benchmark, report):
    one, two = VectorWorkload(), VectorWorkload(threads=2)
    benchmark(two.run)
    one_rate, two_rate = rates_in_turn([one.run, two.run])
    report("two threads over one", two_rate / one_rate, ">= 1.6")


def test_learner_wrappers(benchmark, report):
    raw, wrapped = VectorWorkload(), LearnerWorkload()
    benchmark(wrapped.run)
    raw_rate, wrapped_rate = rates_in_turn([raw.run, wrapped.run])
    report("share of the rate left by the wrappers", wrapped_rate / raw_rate, ">= 0.5")


@pytest.mark.parametrize("steps_per_day", [24, 1], ids=["drawn days", "real bars"])
def test_pending_orders(benchmark, report, steps_per_day):
    works = [RestingWorkload(count, steps_per_day=steps_per_day) for count in (0, 8, 80)]
    works.append(QuotingWorkload(steps_per_day=steps_per_day))
    benchmark(works[1].run)
    none, some, many, quoting = rates_in_turn([work.run for work in works], rounds=11)
    report("a step with 8 pending orders for each agent, over none", none / some, "<= 2")
    report("80 over 8", some / many, "<= 10")
    report("a step in which all orders are new limits that rest", none / quoting, "no target")


def test_ten_times_the_markets(benchmark, report):
    few, many = VectorWorkload(1024), VectorWorkload(10_240)
    benchmark(many.run, 4)
    few_rate, many_rate = rates_in_turn([few.run, lambda: many.run(4)])
    report("cost per market, 10,240 over 1,024", few_rate / many_rate, "about 1")

    for work in (few, many):
        tracemalloc.start()
        market = type(work.env)(work.env.num_envs, **vars(work.env.settings))
        market.reset(seed=0)
        market.step(work.actions[0])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        report(f"kB per market, of {market.num_envs:,}", peak / market.num_envs / 1000, "the same")
