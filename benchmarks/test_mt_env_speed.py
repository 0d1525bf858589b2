from workloads import MtEnvWorkload, random_shares, rates_in_turn

from mtsim_marl import MtEnv, MtSimulator


def test_mt_env_against_gym_mtsim(against_gym_mtsim):
    against_gym_mtsim("MtEnv", MtEnvWorkload(), ">= 45")


def hand_filled(bars):
    data, simulator = random_shares(3, bars, "h"), MtSimulator()
    simulator.symbols_info = dict(data.symbols_info)
    simulator.symbols_data = {symbol: data.frame(symbol) for symbol in data.symbols}
    return MtEnvWorkload(MtEnv(simulator, data.symbols, 10, symbol_max_orders=2))


def test_a_hundred_times_the_bars(benchmark, report):
    works = hand_filled(1000), hand_filled(100_000)
    benchmark(works[1].run)
    steps = rates_in_turn([lambda w=w: w.env.reset() and w.run(900) for w in works])
    resets = rates_in_turn([lambda w=w: bool(w.env.reset()) for w in works])
    report("cost of an MtEnv step, 100,000 bars over 1,000", steps[0] / steps[1], "about 1")
    report("cost of an MtEnv reset, 100,000 bars over 1,000", resets[0] / resets[1], "about 1")
