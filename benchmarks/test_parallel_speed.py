from workloads import ParallelWorkload, random_shares, rates_in_turn


def test_parallel_env_against_gym_mtsim(against_gym_mtsim):
    against_gym_mtsim("parallel_env", ParallelWorkload(), ">= 150")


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
