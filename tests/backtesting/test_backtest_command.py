import json

import pytest
from command_line import call

BOT = """
import swept_sizing

class Bot:
    def __init__(self, shares=1):
        self.shares = shares * swept_sizing.FACTOR

    def act(self, turn):
        print("thinking")
        return turn.batch().buy("IBM", self.shares * turn.features["one"])

print("loaded")

def ones(data):
    return (data.frame("IBM")[["Close"]] * 0 + 1).rename(columns={"Close": "one"})
"""
SHORT = ("--symbols", "IBM", "--days", 40, "--features", "swept.py:ones")


@pytest.fixture(autouse=True)
def bot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "swept.py").write_text(BOT)
    (tmp_path / "swept_sizing.py").write_text("FACTOR = 2\n")


def test_it_prints_the_statistics_and_ends_with_the_idle_rows():
    ran = call("backtest", "[red]\x1bme=swept.py:Bot(shares=5)", *SHORT)
    lines = ran.out.splitlines()
    assert lines[0].startswith("[red]\\x1bme on IBM, 2005-03-")
    assert "Sharpe ratio" in ran.out and "Buy and hold" in ran.out and "thinking" not in ran.out
    assert ran.out.count("of 40 rows did nothing: not enough funds") == 1


@pytest.mark.parametrize(
    ("options", "key", "value"),
    [
        ((), "symbols", ["IBM"]),
        (("--sweep", "shares=1,2", "--split", "2005-04-20"), "split", "2005-04-20"),
        (("--depths", "1e5", "--against", "hold", "random"), "rivals", ["hold", "random"]),
    ],
)
def test_json_is_all_that_is_printed_and_text_has_the_verdict(options, key, value):
    arguments = ("backtest", "swept.py:Bot", *SHORT, *options, *("--workers", 1) * bool(options))
    printed = json.loads(call(*arguments, "--json").out)
    assert printed[key] == value
    assert printed.get("verdict", "Net worth") in call(*arguments).out


def test_a_report_replaces_only_a_report_and_is_refused_before_the_test(tmp_path):
    for _ in range(2):
        assert call("backtest", "swept.py:Bot", *SHORT, "--report", "r.html").code == 0
    assert "Sharpe ratio" in (tmp_path / "r.html").read_text(encoding="utf-8")
    ran = call("backtest", "swept.py:Bot", *SHORT, "--report", "swept.py")
    assert ran.code == 1 and "thinking" not in ran.err
    assert (tmp_path / "swept.py").read_text() == BOT


def test_a_cluster_gets_the_files_and_gives_the_same():
    distributed = pytest.importorskip("distributed")
    arguments = (
        "backtest",
        "swept.py:Bot",
        *SHORT,
        "--sweep",
        "shares=1",
        "--split",
        "none",
        "--json",
    )
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    here |= {"worker_dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, **here
    ) as dask:
        there = call(*arguments, "--scheduler", dask.scheduler_address)
    assert json.loads(there.out) == json.loads(call(*arguments, "--workers", 1).out)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("random",), "after --against"),
        (("--sweep", "shares"), "Write it as fast=10,20,50"),
        (("--sweep", "shares=1", "--sweep", "shares=2"), "twice"),
        (("--sweep", "shares=1", "--depths", "1e5"), "cannot go with"),
        (("--sweep", "shares=[1,2]"), "Write it as fast=10,20,50"),
        (("--sweep", "shares=1,2", "size=3,4"), "Repeat --sweep"),
        (("--depths", "deep"), "Cannot read --depths"),
        (("--split", "0.5"), "need --sweep"),
        (("--workers", "2"), "need --sweep"),
    ],
)
def test_mistakes_are_named(options, words):
    ran = call("backtest", "swept.py:Bot", *options)
    assert ran.code == 1 and words in ran.err and not ran.out


def test_a_rival_is_not_taken_for_the_agent():
    ran = call("backtest", "--against", "hold", "random", "swept.py:Bot", *SHORT)
    assert ran.code == 1 and "before --against" in ran.err


def test_no_split_may_be_written_as_in_python():
    options = ("--sweep", "shares=1", "--split", "None", "--workers", 1)
    assert "No dates were kept back" in call("backtest", "swept.py:Bot", *SHORT, *options).out


def test_a_pick_with_no_losses_heads_the_table(tmp_path):
    (tmp_path / "sides.py").write_text(
        "class Side:\n    def __init__(self, lots):\n        self.lots = lots\n"
        "    def act(self, turn):\n"
        "        return turn.batch().trade('IBM', self.lots - turn.position('IBM'))\n"
    )
    options = ("--sweep", "lots=1,-1", "--by", "profit_factor", "--workers", 1)
    out = call("backtest", "sides.py:Side", *SHORT, *options).out
    lots, factor, *_ = out.splitlines()[4].split()
    assert factor == "n/a" and f"With lots={lots}:" in out


@pytest.mark.parametrize("rival", ["hold", "random"])
def test_rivals_that_change_nothing_are_pointed_out(rival):
    options = ("--depths", "1e5", "--against", rival, "--workers", 1)
    out = call("backtest", "swept.py:Bot", *SHORT, *options).out
    assert ("changed nothing" in out) == (rival == "hold")
