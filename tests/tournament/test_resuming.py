import errno
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
import psutil
import pytest
from command_line import call
from entering import AGENTS, TERMS, contents, environment, has_ended, held_in, wait_for

from mtsim_marl import InputError, Tournament
from mtsim_marl.arena.tournament.folder import Folder

ARGUMENTS = ["tournament", *AGENTS, *(f"--{k}={v}" for k, v in TERMS.items()), "--out", "out"]


def results_in(folder):
    return pl.read_parquet(Path(folder, "results.parquet"))


class StopError(Exception):
    pass


def stop_after_ten(done, total):
    if done == 10:
        raise StopError


def test_two_workers_give_the_same_results_whichever_of_their_processes_are_killed(home, finished):
    (gate := home / "gate").touch()
    command = [sys.executable, "-m", "mtsim_marl", *ARGUMENTS, "--workers=2"]
    with subprocess.Popen(command, env=environment(PYTHON_GATE=gate, TMPDIR=home)) as run:
        try:
            for generation in range(3):  # the entry, what forked it, and the worker
                line = [player := held_in(home), *player.parents()]
                if run.pid not in (process.pid for process in line[: generation + 1]):
                    line[generation].kill()
                    wait_for(partial(has_ended, player))
        finally:
            gate.unlink()
    assert run.returncode == 0
    assert results_in("out").equals(finished[1].results)


def take_ctrl_c():
    """Tests that run in the background of a shell would pass on an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


needs_posix = pytest.mark.skipif(
    os.name != "posix", reason="Windows sends Ctrl-C to a whole console, so to pytest too"
)


@pytest.mark.parametrize("how", [pytest.param("Ctrl-C", marks=needs_posix), "kill"])
def test_a_stopped_run_leaves_nothing_behind_and_goes_on(home, finished, how):
    with pytest.raises(StopError):
        Tournament(AGENTS, **TERMS).run("out", 1, progress=stop_after_ten)
    gate, scratch = home / "gate", home / "scratch"
    gate.touch()
    scratch.mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "mtsim_marl", *ARGUMENTS, "--workers=1"],
        env=environment(PYTHON_GATE=gate, TMPDIR=scratch),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=take_ctrl_c if how == "Ctrl-C" else None,
    ) as run:
        held_in(scratch)
        workers = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, signal.SIGINT) if how == "Ctrl-C" else run.kill()
        said = run.stderr.read()
    if how == "Ctrl-C":
        assert (run.returncode, said.strip()) == (
            130,
            "Stopped. The same command goes on from here.",
        )
    wait_for(lambda: all(map(has_ended, workers)))
    assert not list(scratch.iterdir()) or (os.name, how) == ("nt", "kill")

    with (home / "out/progress.jsonl").open("a") as progress:
        progress.write('\n[{"match": 29, "rou')
    counts = []
    outcome = Tournament(AGENTS, **TERMS).run("out", 1, progress=lambda n, _: counts.append(n))
    assert counts[0] >= 10
    assert outcome.results.equals(finished[1].results)


@pytest.mark.parametrize(
    ("file", "extra", "cause"),
    [
        ("bot.py", [], "files of bot have changed"),
        ("sizing.py", [], "files of bot have changed"),
        ("shares.txt", [], "files of bot have changed"),
        (None, ["hold"], "its agents are bot, random, momentum"),
        (None, ["--seed", 1], "its seed is 0, not 1"),
        (None, ["--depth", "inf"], "its depth is"),
        (None, ["--data", "forex"], "its data is not the same"),
    ],
)
def test_another_tournament_is_refused_untouched(home, finished, file, extra, cause):
    before = contents(shutil.copytree(finished[0], home / "out"))
    if file:
        (home / file).write_text((home / file).read_text() + "\n")
    ran = call(*ARGUMENTS, *extra)
    assert (ran.code, cause in ran.err) == (1, True), ran
    assert contents(home / "out") == before


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("thesis.tex", "", "holds no tournament"),
        ("tournament.json", '{"format_version": 4}', "Upgrade mtsim-marl"),
        ("tournament.json", "[1", "damaged"),
    ],
)
def test_a_foreign_folder_is_refused_untouched(home, name, text, cause):
    (home / "out").mkdir()
    (home / "out" / name).write_text(text)
    ran = call(*ARGUMENTS)
    assert (ran.code, cause in ran.err) == (1, True), ran
    assert contents(home / "out") == {home / "out" / name: text.encode()}


def test_of_two_runs_that_begin_together_only_one_seed_gets_the_folder(tmp_path, monkeypatch):
    def claim_meanwhile(self, plan, *_):
        Folder(tmp_path).claim(replace(plan, seed=1), ["hold"])

    monkeypatch.setattr(Tournament, "_check", claim_meanwhile)
    with pytest.raises(InputError, match="its seed is 1, not 0"):
        Tournament(["hold"], 1, days=1).run(tmp_path, workers=1)


def test_again_needs_only_the_folder(tmp_path, finished):
    moved = shutil.copytree(finished[0], tmp_path / "moved")
    ran = call("tournament", "--again", moved, "--out", tmp_path / "out", "--workers", 1, "--json")
    assert json.loads(ran.out)["matches"] == 30
    assert results_in(tmp_path / "out").equals(finished[1].results)
    manifest = (tmp_path / "out/tournament.json").read_text()
    assert manifest == (moved / "tournament.json").read_text()
    assert tmp_path.name not in manifest


def test_a_replay_that_differs_from_the_results_does_not_verify(tmp_path, finished):
    out = shutil.copytree(finished[0], tmp_path / "out")
    match = finished[1].results.filter(name="bot", forfeit=False)["match"][0]
    assert call("replay", out, "--match", match, "--verify").code == 0
    (out / "agents/0/argument-shares/shares.txt").write_text("50")
    ran = call("replay", out, "--match", match, "--verify")
    assert (ran.code, "came out differently" in ran.out) == (1, True)
    assert "edited, in agents/0/argument-shares/shares.txt" in " ".join(ran.out.split())
    assert "no match 30" in call("replay", out, "--match", 30).err


def test_damaged_results_are_refused_and_left_as_they_are(home, finished):
    results = shutil.copytree(finished[0], home / "out") / "results.parquet"
    damaged = bytearray(results.read_bytes())
    damaged[100] ^= 1
    results.write_bytes(damaged)
    for ran in (call(*ARGUMENTS), call("replay", "out", "--match", 0, "--verify")):
        assert (ran.code, "the checksum does not match" in ran.err) == (1, True), ran
    assert results.read_bytes() == damaged


@pytest.mark.parametrize(
    "edit", [{"seats": 9}, {"matches": -1}, {"matches": 1}, {"seed": 0.5}, {"settings": []}]
)
def test_terms_that_were_edited_into_nonsense_get_a_message(tmp_path, finished, edit):
    manifest = shutil.copytree(finished[0], tmp_path / "out") / "tournament.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | edit))
    ran = call("replay", manifest.parent, "--match", 29, "--verify")
    assert (ran.code, ran.err[:6]) == (1, "Error:"), ran


class SmallDisk(io.FileIO):
    """As a real one: a write takes what fits, and the next one fails unless room was made."""

    room, is_cleared = 3000, False

    def write(self, content):
        if not self.room and not self.is_cleared:
            raise OSError(errno.ENOSPC, "No space left on device")
        written = super().write(content[: self.room or None])
        self.room = max(self.room - written, 0)
        return written


@pytest.mark.parametrize("is_cleared", [True, False])
def test_a_full_disk_loses_no_match(home, finished, monkeypatch, is_cleared):
    def open_on_small_disk(path, mode="r", *more, open_file=Path.open, **keywords):
        return SmallDisk(path, mode) if mode == "ab" else open_file(path, mode, *more, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(SmallDisk, "is_cleared", is_cleared)
        patch.setattr(Path, "open", open_on_small_disk)
        ran = call(*ARGUMENTS, "--workers=1")
    if not is_cleared:
        assert (ran.code, "No space" in ran.err, "progress.jsonl" in ran.err) == (1, True, True)
        assert call(*ARGUMENTS, "--workers=1").code == 0
    assert results_in("out").equals(finished[1].results)


def test_a_match_that_the_tables_lack_is_played_again(home, finished):
    folder = Folder(shutil.copytree(finished[0], home / "out"))
    folder.write_tables({"results": finished[1].results.filter(pl.col("match") != 7)})
    assert call(*ARGUMENTS, "--workers=1").code == 0
    assert results_in("out").equals(finished[1].results)


def test_no_verdict_is_given_on_a_part_of_the_matches(home):
    def lose_the_first(done, total):
        if done == 1:
            (home / "out/progress.jsonl").write_bytes(b"")

    tournament = Tournament(["hold"], 3, days=1)
    with pytest.raises(InputError, match="has lost 1 of the matches"):
        tournament.run("out", 1, progress=lose_the_first)
    assert tournament.run("out", 1).matches == 3
