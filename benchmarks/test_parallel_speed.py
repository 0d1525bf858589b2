from workloads import ParallelWorkload, random_rows, random_shares, rates_in_turn

from mtsim_marl import BUY_STOCK, VectorMarket


def test_parallel_env_against_gym_mtsim(against_gym_mtsim):
    against_gym_mtsim("parallel_env", ParallelWorkload(), ">= 250")


def test_ten_times_the_agents(benchmark, report):
    few, many = ParallelWorkload(8), ParallelWorkload(80)
    benchmark(many.run)
    few_rate, many_rate = rates_in_turn([few.run, many.run])
    report("cost per agent-step, 80 agents over 8", few_rate / many_rate, "<= 2")


def test_ten_times_the_symbols_and_rows(benchmark, report):
    data = random_shares(30)
    few, many = (ParallelWorkload(volume=1, data=data, symbols=data.symbols[:n]) for n in (3, 30))
    benchmark(many.run)
    few_rate, many_rate = rates_in_turn([few.run, many.run])
    report("cost per row, 30 symbols over 3", (3 * few_rate) / (30 * many_rate), "<= 2")


def test_ten_times_the_days(benchmark, report):
    short, long = ParallelWorkload(days=8), ParallelWorkload(days=80)
    benchmark(long.run, 1920)
    short_rate, long_rate = rates_in_turn([lambda: short.run(1920), lambda: long.run(1920)])
    report("cost per step, 80 days over 8", short_rate / long_rate, "<= 2")


def test_ten_times_the_rows_that_share_a_limit(benchmark, report):
    def rationing(agents):
        """Each asks for 3 lots and there is room for half of that, so half get a spare step."""
        data = random_shares(1)
        market = VectorMarket(1, data=data, n_agents=agents, max_transactions=1, depth=1e3 * agents)
        (actions, *_), (seen, _) = random_rows((1, agents), 1, 3), market.reset(seed=0)
        actions["stock_operation"][:] = BUY_STOCK
        ask, spread = seen["ask"][0, 0, 0], (seen["ask"] - seen["bid"])[0, 0, 0]
        actions["price"][:] = ask + spread / 2 * (1.5 * agents / seen["quote_size"][0, 0, 0] - 1)

        def run():
            market.reset(seed=0)
            assert set(market.step(actions)[-1]["filled"].flat) == {1, 2}
            return 1

        return run

    few, many = rationing(400), rationing(4000)
    benchmark(many)
    few_rate, many_rate = rates_in_turn([few, many])
    report("cost of rationing, 4,000 agents over 400", few_rate / many_rate, "about 10")
