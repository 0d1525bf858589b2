"""An agent with a module beside it and a file of its own, and ways to watch a run from outside."""

import contextlib
import os
import time
from pathlib import Path

import psutil

import mtsim_marl

BOT = """
import os, pathlib, random, time
import sizing

class Bot:
    def __init__(self, shares):
        self.shares = int(pathlib.Path(shares).read_text()) * sizing.FACTOR

    def reset(self, seed):
        self.random = random.Random(seed)

    def act(self, turn):
        while os.path.exists(os.environ.get("PYTHON_GATE", "")):  # Python's variables reach it
            open(f"held-{os.getpid()}", "w").close()
            time.sleep(0.02)
        if self.random.random() < 0.1:
            raise ValueError("unlucky")
        batch = turn.batch().buy("IBM", self.random.randint(1, self.shares)).end_day()
        if "either way" not in [order.oco for order in turn.pending()]:
            batch.buy("MSFT", 9, stop=turn.ask("MSFT") * 1.005, oco="either way")
            batch.sell("MSFT", 9, stop=turn.bid("MSFT") * 0.995, oco="either way")
        return batch
"""
AGENTS = ["bot=bot.py:Bot(shares='shares.txt')", "random", "momentum"]
TERMS = {"matches": 30, "seats": 2, "days": 3, "seed": 0, "timeout": 600}


def sizes(data):
    return data.frame("IBM")[["Close"]] * 0 + 7


def _buyer():
    class Buyer:  # local, so that it is sent to workers whole
        def act(self, turn):
            return turn.batch().buy("IBM", turn.features["Close"]).end_day()

    return Buyer


FEATURED = {
    "agents": [_buyer(), "hold"],
    "features": sizes,
    "matches": 2,
    "days": 1,
    "timeout": 600,
}


def write_bot(folder):
    (folder / "bot.py").write_text(BOT)
    (folder / "sizing.py").write_text("FACTOR = 2\n")
    (folder / "shares.txt").write_text("5")


def environment(**extra):
    """For a process that runs the same copy of the package as the tests do."""
    package_folder = str(Path(mtsim_marl.__file__).parents[1])
    return os.environ | {"PYTHONPATH": package_folder} | {k: str(v) for k, v in extra.items()}


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def held_in(folder):
    """A process in which the bot waits for as long as its gate exists, with its files in here."""

    def find():
        with contextlib.suppress(OSError, psutil.NoSuchProcess):  # an ended one is being removed
            for mark in folder.rglob("held-*"):
                pid = int(mark.name.removeprefix("held-"))
                if psutil.pid_exists(pid) and not has_ended(psutil.Process(pid)):
                    return psutil.Process(pid)
        return None

    return wait_for(find)


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
