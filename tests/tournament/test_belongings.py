"""Which files go with an entry, and which are entries."""

import contextlib
import os
import sys

import pytest

from mtsim_marl import InputError, MarketData, Match, Tournament
from mtsim_marl.arena.tournament import belongings, packing

AGENT = "class Bot:\n    def act(self, turn):\n        return turn.batch()\n"
SUBCLASS = "from mtsim_marl.agents import Momentum\nclass Mine(Momentum): pass\n"
BATCHES = '{"transactions": []}'
PRICES = "Date,Open,High,Low,Close\n" + "".join(f"2024-01-{d:02},1,2,1,2\n" for d in range(2, 29))
AROUND = ["w.npy", "bot.pt", "net_1.pt", "net_2.pt", "model/a.bin", "model/b.bin", "data/x.bin"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def files_of(*agents, **terms):
    return {
        one.name: set(one.files) for one in Tournament([*map(str, agents)], **terms).plan.agents
    }


@pytest.mark.parametrize(
    ("code", "taken"),
    [
        ("x = {'data': 1, 'model': f'{1}.{2}'}", []),
        ("HERE / 'w.npy'", ["w.npy"]),
        ("Path(__file__).with_suffix('.pt')", ["bot.pt"]),
        ("HERE / f'net_{n}'", ["net_1.pt", "net_2.pt"]),
        ("'net_%d.pt' % n", ["net_1.pt", "net_2.pt"]),
        ("load(os.path.join(HERE, 'model'))", ["model/a.bin", "model/b.bin"]),
        ("HERE + '/model/a.bin'", ["model/a.bin"]),
        ("importlib.import_module('params')", ["params.py"]),
        ("HERE / f'{symbol}.csv'", ["table.csv"]),
        ("HERE / 'own.parquet'", []),
    ],
)
def test_the_files_that_its_code_names_go_with_it_unless_they_hold_prices(tmp_path, code, taken):
    write(tmp_path, dict.fromkeys([*AROUND, "params.py"], "1"))
    write(tmp_path, {"bot.py": AGENT + code, "IBM.csv": PRICES, "table.csv": "a,b\n1,2\n"})
    MarketData.load("stocks").save(tmp_path / "own.parquet")
    assert files_of(tmp_path / "bot.py") == {"bot": {"bot.py", *taken}}


@pytest.mark.parametrize("is_on_the_path", [False, True])
def test_in_a_folder_a_lone_file_gets_no_loose_file(tmp_path, monkeypatch, is_on_the_path):
    greedy = f"import ann, marks, cy.agent\n{AGENT}'*.txt', 'w.npy', HERE / 'cy/w.npy'"
    write(tmp_path, {"ann.py": f"{AGENT}'w.npy', 'ann_grade.txt'", "notes.py": greedy})
    write(tmp_path, dict.fromkeys(["w.npy", "ann_grade.txt", "notes.txt", "marks.py"], "1"))
    write(tmp_path, {"cy/agent.py": f"import marks\n{AGENT}", "cy/w.npy": "1", "cy/.git/x": ""})
    write(tmp_path, {"cy/IBM.csv": PRICES, "dee.jsonl": BATCHES})
    monkeypatch.setattr("sys.path", [*sys.path, *[str(tmp_path)] * is_on_the_path])
    with pytest.warns(UserWarning) as said:
        assert files_of(tmp_path) == {
            "ann": {"ann.py"},
            "cy": {"agent.py", "w.npy"},
            "dee": {"argument-path/dee.jsonl"},
            "notes": {"notes.py"},
        }
    assert "ann.py does not get ann_grade.txt, w.npy, since" in str(said[1].message)


def test_a_trusted_lone_file_is_stored_with_what_it_names(tmp_path):
    write(tmp_path, {"ann.py": f"{AGENT}'w.npy'", "w.npy": "1"})
    assert files_of(tmp_path, trusted=True) == {"ann": {"ann.py", "w.npy"}}


def test_a_stray_module_replaces_no_library_for_the_others(tmp_path):
    user = f"import json, numpy\n{AGENT}"
    write(tmp_path, {"ann.py": user, "json.py": "", "numpy/__init__.py": ""})
    write(tmp_path, {"bo/agent.py": user, "bo/json.py": ""})
    with pytest.warns(UserWarning, match="(no agent:|does not get) json.py, numpy"):
        assert files_of(tmp_path) == {"ann": {"ann.py"}, "bo": {"agent.py", "json.py"}}


@pytest.mark.parametrize(
    "rival", [SUBCLASS, "def strategy(simulator): pass", "class Mine(Base): pass"]
)
def test_none_removes_a_rival_by_naming_it(tmp_path, rival):
    write(tmp_path, {"ann.py": f"import bo, cy.agent\n{AGENT}'dee.jsonl'", "bo.py": rival})
    write(tmp_path, {"cy/__init__.py": "", "cy/agent.py": AGENT, "dee.jsonl": BATCHES})
    with pytest.warns(UserWarning, match="ann.py does not get bo.py, cy, dee.jsonl"):
        files = files_of(tmp_path)
    assert (list(files), files["ann"]) == (["ann", "bo", "cy", "dee"], {"ann.py"})


@pytest.mark.parametrize(
    "files",
    [
        {"bot.py": AGENT, "train.py": "class Net(Module): pass", "old.py": "def ("},
        {"bot.py": f"import base\n{AGENT}", "base.py": AGENT},
        {"bot.py": SUBCLASS, "try.py": "from bot import Mine"},
        {"Agent.py": AGENT, "Agent - Copy.py": AGENT},
    ],
)
def test_a_subfolders_agent_is_found_among_its_other_code(tmp_path, files):
    write(tmp_path / "ann", files)
    (agent,) = Tournament(tmp_path).plan.agents
    assert agent.short_source == f"{next(iter(files))}:"


@pytest.mark.parametrize("name", ["config.json", "bo.policy", "bo.jsonl"])
def test_a_file_that_cannot_play_is_left_out_with_the_reason(tmp_path, name):
    write(tmp_path, {"a=1.jsonl": BATCHES, name: '{"rate": 1}'})
    with pytest.warns(UserWarning, match=f"{name} is left out. .*(rate|not a policy)"):
        assert list(files_of(tmp_path)) == ["a=1"]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems have no such names")
def test_a_subfolders_name_need_not_be_utf_8(tmp_path):
    write(tmp_path, {os.fsdecode(b"Zo\xeb/agent.py"): AGENT})
    assert list(files_of(tmp_path)) == ["Zo\N{REPLACEMENT CHARACTER}"]


def test_a_link_brings_nothing_from_outside_an_entrys_own_folder(tmp_path):
    write(tmp_path, {"ann/agent.py": f"import other\n{AGENT}", "bo/v2.py": AGENT, ".secret": "1"})
    write(tmp_path, {"cy.jsonl": BATCHES, "di/notes.txt": "", "ed/notes.txt": ""})
    links = {"ann/w.bin": ".secret", "ann/other.py": ".secret", "bo/agent.py": "bo/v2.py"}
    links |= {"di/mine.jsonl": "cy.jsonl", "ed/agent.py": "bo/v2.py"}
    links |= {"fay.py": "bo/v2.py", "gus": "bo", "hal.jsonl": "cy.jsonl"}
    with contextlib.suppress(OSError):
        for name, target in links.items():
            (tmp_path / name).symlink_to(tmp_path / target)
    if not (tmp_path / "gus").is_symlink():  # Wine makes none, and raises nothing
        pytest.skip("This account may make no links")
    with pytest.warns(UserWarning) as said:
        files = files_of(tmp_path)
    assert (list(files), files["ann"]) == (["ann", "bo", "cy"], {"agent.py"})
    assert "anyone's files: fay.py, gus, hal.jsonl." in str(said[0].message)


@pytest.mark.parametrize("entry", ["ann.py", "ann/agent.py"])
@pytest.mark.parametrize("house", ["housebot:Bot", "{}/lib/housebot.py"])
def test_an_entry_gets_no_code_of_the_house(tmp_path, monkeypatch, entry, house):
    write(tmp_path, {f"entries/{entry}": f"import housebot, brain, aids\n{AGENT}"})
    write(tmp_path, {"lib/housebot.py": f"import brain, aids\n{AGENT}", "lib/brain.py": ""})
    write(tmp_path, {"lib/shared/aids.py": ""})
    monkeypatch.setattr(
        "sys.path", [*sys.path, *(str(tmp_path / n) for n in ("lib", "lib/shared"))]
    )
    with pytest.warns(UserWarning, match="ann does not get brain.py, housebot.py"):
        files = files_of(tmp_path / "entries", opponents=[house.format(tmp_path)])
    assert files["ann"] == {entry.removeprefix("ann/"), "aids.py"}


def test_modules_are_counted_however_long_their_chain(tmp_path, monkeypatch):
    write(tmp_path, {f"m{n}.py": f"import m{n + 1}" for n in range(1100)})
    monkeypatch.setattr(packing, "MOST_FILES", 1099)
    with pytest.raises(InputError, match="number of modules"):
        files_of(tmp_path / "m0.py")


def test_a_module_from_another_folder_on_the_path_is_copied(tmp_path, monkeypatch):
    write(tmp_path, {"bots/bot.py": f"from course import tools\n{AGENT}"})
    write(tmp_path, {"lib/course/__init__.py": "", "lib/course/tools.py": ""})
    monkeypatch.setattr("sys.path", [*sys.path, str(tmp_path / "lib")])
    assert files_of(tmp_path / "bots")["bot"] == {"bot.py", "course/__init__.py", "course/tools.py"}


def test_too_much_is_refused_by_name(tmp_path, monkeypatch):
    write(tmp_path, {"ann/agent.py": AGENT, "ann/w.bin": "1" * 2000})
    monkeypatch.setattr(belongings, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="bytes in the files of ann"):
        files_of(tmp_path)


@pytest.mark.parametrize(
    ("files", "words"),
    [({"a.txt": ""}, "holds no entry"), ({"ann/a.py": AGENT, "ann/b.py": AGENT}, "a.py, b.py")],
)
def test_a_folder_with_no_clear_entry_is_an_error(tmp_path, files, words):
    write(tmp_path, files)
    with pytest.raises(InputError, match=words):
        files_of(tmp_path)


@pytest.mark.parametrize(
    ("code", "found"),
    [
        (f"{AGENT}class Better(Bot): pass", "Better"),
        ("from mtsim_marl.agents import Momentum, Agent\nclass Mine(Momentum): pass", "Mine"),
        ("def strategy(simulator): pass", "_StrategyAgent"),
    ],
)
def test_a_file_alone_names_its_one_agent(tmp_path, code, found):
    write(tmp_path, {"my bot.py": code})
    ((name, agent),) = Match([tmp_path / "my bot.py"]).agents.items()
    assert (name, type(agent).__name__) == ("my bot", found)


@pytest.mark.parametrize(
    ("code", "words"), [("", "has no agent"), (AGENT + AGENT.replace("Bot", "B"), "Bot, B")]
)
def test_a_file_with_none_or_several_says_so(tmp_path, code, words):
    write(tmp_path, {"bot.py": code})
    with pytest.raises(InputError, match=words):
        Match([tmp_path / "bot.py"])
