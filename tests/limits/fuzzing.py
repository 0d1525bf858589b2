"""Seeded mutations of our own files, and what each reader must then do.

For a longer run than the tests make: python tests/limits/fuzzing.py READER FIRST_SEED COUNT
"""

import contextlib
import functools
import io
import json
import pickletools
import random
import re
import sys
import tempfile
import traceback
import warnings
import zipfile
from pathlib import Path

import fuzzing_contests as contests
import numpy as np
import polars as pl
from mutations import NUMBERS, in_bytes, in_json

import mtsim_marl
from mtsim_marl import AsxAction, InputError, MarketData, Match, Record, Script
from mtsim_marl.agents.policies.policy import Policy
from mtsim_marl.cli.options import read_settings
from mtsim_marl.data import store
from mtsim_marl.market.settings import DECLARED
from mtsim_marl.view.screen import to_array

FIXTURES = Path(__file__).parents[1] / "fixtures"
CELLS = ["", "0", "-1", "1e999", "1e-320", "9" * 30, "nan", '"', "1,5", "²", "٣", "x", "Close"]
CELLS += ["0000-00-00", "9999-12-31", "2020-02-30", "25:61", "+99:99", "^.*$", "*", "time", "1e9"]
DTYPES = [pl.String, pl.Float64, pl.Int64, pl.Int8, pl.Boolean, pl.Date, pl.Datetime("ms")]
_BARS = "{0}2020-01-13{1},10.5,12,9,11,70\n{0}2020-01-14{1},11,13,10,12.5,1500\n"
TEXTS = [
    "Date,Open,High,Low,Close,Volume\n" + _BARS.format("", ""),
    "Symbol,Time,Open,High,Low,Close,Adj Close\n"
    + _BARS.format("A,", " 09:30:00+01:00")
    + _BARS.format("B,", "T10:00:00Z"),
    "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\n"
    + _BARS.format("", ",23:00").replace(",", "\t").replace("-", "."),
    _BARS.format("ACME,", ",230000").replace("-", ""),
    "Price,Open,High,Low,Close,Volume\nTicker,A,A,A,A,A\nDate,,,,,\n" + _BARS.format("", ""),
    "Datum;Eröffnung;Hoch;Tief;Schluss\n13.01.2020;1.200,50;1.210,25;1.190;1.205,75\n",
    '"Date","Price","Open","High","Low","Vol."\n"Jan 14, 2020","1,215.0","$9","1,220","8","1K"\n',
    "time,bid,ask\n1578006000000,1.1,1.2\n1578006000500,,1.3\n1578006090000,1.2,1.3\n",
]
SETTINGS = {"data": "stocks", "days": 2, "leverage": 10, "hedge": True, "preset": "asx"}
SETTINGS |= {"commission": [{"up_to": 1000, "flat": 10}, {"percent": 0.1}], "depth": 1e6}
SETTINGS |= {"accounts": {"hold": "red"}, "balance": {"red": 5e4}, "start": "2000-01-01"}


def in_table(rng, table):
    column = rng.choice(table.get_columns())
    odd = pl.Series([rng.choice([*NUMBERS, None])]).cast(column.dtype, strict=False)
    at = rng.choice([0, len(table) - 1, rng.randrange(len(table))])
    one_odd = table.with_columns(pl.concat([column[:at], odd, column[at + 1 :]], rechunk=True))
    retyped = table
    with contextlib.suppress(pl.exceptions.PolarsError):
        retyped = table.with_columns(column.cast(rng.choice(DTYPES), strict=False))
    all_odd = table.with_columns(pl.lit(odd[:1]).first().alias(column.name))
    reshaped = [table.drop(column.name), table[:at], table.reverse(), pl.concat([table, table])]
    return rng.choice([one_odd, one_odd, one_odd, all_odd, all_odd, retyped, rng.choice(reshaped)])


def in_array(rng, array):
    odd = array.astype(np.float64)
    odd.flat[rng.randrange(odd.size)] = rng.choice(NUMBERS)
    retyped = array.astype(rng.choice(["U3", "c8", "?", "M8[s]", "f8"]))
    return rng.choice([odd, retyped, array[:0], array[:1], array[None], array.T, array.ravel()[0]])


def in_stored_set(rng, content):
    """With a checksum that fits, or the reader would get no further."""
    bars, description = store.decode(content, "")
    del description["sha256"]
    if rng.random() < 0.5:
        return store.encode(in_table(rng, bars), description)
    changed = in_json(rng, description)
    return store.encode(bars, changed if isinstance(changed, dict) else {})


def in_archive(rng, content, change):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice([*members, *[name for name in members if "json" in name] * 2])
    members[name] = change(rng, name, members[name])
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return buffer.getvalue()


def in_record_member(rng, name, content):
    if name == "bars.parquet":
        return in_stored_set(rng, content)
    if name == "match.json":
        return json.dumps(in_json(rng, json.loads(content)))
    if name == "steps.jsonl":
        steps = in_json(rng, [json.loads(line) for line in content.splitlines()])
        return "\n".join(map(json.dumps, steps if isinstance(steps, list) else [steps]))
    in_table(rng, pl.read_parquet(content)).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def in_policy_member(rng, name, content):
    if rng.random() < 0.3:
        return in_bytes(rng, content[:128]) + content[128:]  # the array's header
    array = np.load(io.BytesIO(content))
    is_json = name == "about.npy"
    new = json.dumps(in_json(rng, json.loads(array.item()))) if is_json else in_array(rng, array)
    np.save(buffer := io.BytesIO(), new)
    return buffer.getvalue()


def text(rng):
    original = rng.choice(TEXTS)
    if rng.random() < 0.3:
        return in_bytes(rng, original.encode(rng.choice(["utf-8", "utf-8", "utf-16"])))
    parts = re.split(rng.choice([r"([,;\t\n])", r"([,;\t\n])", r"(\W)", r"(\n)"]), original)
    for _ in range(rng.choice([1, 1, 2, 3])):
        parts[rng.randrange(len(parts))] = rng.choice(rng.choice([CELLS, parts]))
    return "".join(parts).encode()


def action(rng):
    row = {"company_id": 0, "stock_operation": "buy", "volume": 2.0, "price": 900.0, "target": 1}
    return json.dumps(in_json(rng, {"end_batch": 0, "transactions": [row, row]})).encode()


def batches(rng):
    buy = {"symbol": "IBM", "stock_operation": "buy", "volume": 2, "sl": 110, "oco": "a"}
    rows = [buy, {"symbol": "IBM", "stock_operation": "cancel"}]
    times = ["2010-03-01", "2010-03-01 14:00", "0001-01-01T00:00+10:00", "9999-12-31 23:59", None]
    lines = [{"time": rng.choice(times), "transactions": rows, "end_batch": 0} for _ in range(2)]
    lines[0] = in_json(rng, lines[0])
    content = rng.choice([json.dumps(lines), "\n".join(map(json.dumps, lines))]).encode()
    return in_bytes(rng, content) if rng.random() < 0.2 else content


def _as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_as_toml(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    if value is None:  # which TOML lacks, as JSON lacks these
        return "2010-03-01T10:00:00Z"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def settings(rng):
    name = rng.choice(
        [*SETTINGS, rng.choice([*DECLARED, "features"])] + [rng.choice([*DECLARED])] * 9
    )
    changed = SETTINGS | {name: in_json(rng, SETTINGS.get(name))}
    content = "\n".join(f"{key} = {_as_toml(value)}" for key, value in changed.items()).encode()
    return in_bytes(rng, content) if rng.random() < 0.2 else content


def pickle(rng):
    content = (FIXTURES / f"made_up_pandas_{rng.choice([1, 2])}.pkl").read_bytes()
    if rng.random() < 0.5:
        return in_bytes(rng, content)
    starts = [at for opcode, _, at in pickletools.genops(content)]
    steps = [content[at:end] for at, end in zip(starts, [*starts[1:], None], strict=True)]
    steps = [step for step in steps if step[:1] != b"\x95"]  # frames, whose lengths would be off
    huge = b"\x8a\xc8" + b"\x7f" * 200
    steps[rng.randrange(1, len(steps))] = rng.choice([huge, b"N", *rng.choices(steps, k=4)])
    return b"".join(steps)


def _from_fixture(name, in_structure):
    def mutate(rng):
        content = (FIXTURES / name).read_bytes()
        return (in_bytes if rng.random() < 0.2 else in_structure)(rng, content)

    return mutate


def use_data(path):
    data = MarketData.load(path)
    data.frame(data.symbols[0])
    data.to_bytes()
    unit = data.symbols_info[data.symbols[0]].currency_profit
    mtsim_marl.parallel_env(data=data, unit=unit, window_size=1).reset(seed=0)


@functools.cache
def _market():
    return mtsim_marl.parallel_env(n_agents=1, hedge=True)


def use_action(path):
    batch = AsxAction.from_json_obj(json.loads(path.read_bytes()))
    batch.to_json_obj()
    _market().reset(seed=0)
    _market().step({"trader_0": batch})


def use_batches(path):
    Match([Script(path)], symbols=["IBM"], start="2010-03-01", end="2010-03-01", days=1).play()


def use_settings(path):
    Match(["hold"], **read_settings(path))


def use_record(path):
    record = Record.load(path)
    assert len(record.curves)
    for moment in (0, -1):
        to_array(record.log.at(moment))
    record.verify()


def use_policy(path):
    policy, env = Policy(path), _policy_market()
    env.reset(seed=0)
    policy.reset(0)
    env.step({"trader_0": policy.act(env.turn("trader_0"))})


def use_game_policy(path):
    mtsim_marl.payoffs([Policy(path)], episodes=1, steps_per_day=2)


@functools.cache
def _policy_market():
    return mtsim_marl.parallel_env(n_agents=1, symbols=["AAPL"])


READERS = {
    "text": (text, use_data),
    "action": (action, use_action),
    "pickle": (pickle, use_data),
    "set": (_from_fixture("format_1.parquet", in_stored_set), use_data),
    "record": (
        _from_fixture(
            "record_version_1.zip", functools.partial(in_archive, change=in_record_member)
        ),
        use_record,
    ),
    "policy": (
        _from_fixture("version_1.policy", functools.partial(in_archive, change=in_policy_member)),
        use_policy,
    ),
    "roles": (
        _from_fixture(
            "record_with_roles.zip", functools.partial(in_archive, change=in_record_member)
        ),
        use_record,
    ),
    "game": (
        _from_fixture("version_2.policy", functools.partial(in_archive, change=in_policy_member)),
        use_game_policy,
    ),
    "batches": (batches, use_batches),
    "settings": (settings, use_settings),
    "messages": (contests.messages, contests.use_messages),
    "league": (contests.league_manifest, contests.use_league_manifest),
    "tournament": (contests.tournament_manifest, contests.use_tournament_manifest),
}


def is_accepted(reader, seed, folder):
    """False if the mutated file is refused with our error. Any other error is a fault."""
    mutate, use = READERS[reader]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        (path := Path(folder, "ACME")).write_bytes(mutate(random.Random(seed)))
        try:
            use(path)
        except InputError:
            return False
    return True


def main(reader, first, count):
    accepted = faults = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            try:
                accepted += is_accepted(reader, seed, folder)
            except (Exception, pl.exceptions.PanicException) as error:
                faults += 1
                frames = traceback.extract_tb(error.__traceback__)
                ours = [f for f in frames if "mtsim_marl" in f.filename] or frames[:4]
                print(f"{Path(ours[-1].filename).name}:{ours[-1].lineno} {seed} {error!r:.120}")
    print(f"{reader}: {count} inputs, {accepted} accepted, {faults} faults")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
