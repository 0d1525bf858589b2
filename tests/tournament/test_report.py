import html
import os
import re
import shutil
import subprocess

import pytest
from made_up_results import made_up_outcome

from mtsim_marl import Record, Tournament
from mtsim_marl.arena.tournament.replaying import replay_match
from mtsim_marl.arena.tournament.report import MOST_FORFEITS, render_report
from mtsim_marl.arena.tournament.report.axis import Axis
from mtsim_marl.view.panels import ranking

NAMES = ["a", "b", "c"]
CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


def steady(fixture, entrant):
    return entrant / 100 + fixture.window / 1000


def as_chromium_reads(page, folder):
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    path = folder / "report.html"
    path.write_text(page, encoding="utf-8")
    command = [chromium, *CHROMIUM_FLAGS, f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    return subprocess.run(
        [*command, path.as_uri()], capture_output=True, encoding="utf-8", check=True, timeout=120
    ).stdout


def test_markup_in_names_and_errors_stays_text_in_a_browser(tmp_path):
    names, error = ["<b>x</b>", "[red]x", "=1+1"], "</pre><script>1</script><b>x</b> [red]x =1+1"
    outcome = made_up_outcome(
        names, 2, 30, 10, lambda one, n: error if one.match == 0 else steady(one, n)
    )
    document = as_chromium_reads(render_report(outcome), tmp_path)
    assert not re.search(r"<(b|script)\b", document)
    for name in names:
        assert f"<th>{html.escape(name)}</th>" in document
    assert f"<pre>{html.escape(error)}</pre>" in document


def test_the_page_has_the_verdict_the_figures_and_the_commands():
    outcome = made_up_outcome(NAMES, 2, 30, 10, steady)
    page = render_report(outcome)
    best = outcome.results.sort("return", descending=True, maintain_order=True)["match"][0]
    assert "c is better than all the others, on 10 independent windows." in page
    assert "<td>+2.23% to +2.67%</td>" in page
    assert '<td class="up">+2.00%*' in page
    assert '<td class="down">−2.00%*' in page
    assert re.search(r"(?s)Best return.*?replay DIR --match (\d+)", page)[1] == str(best)
    assert "mtsim-marl tournament --again DIR --out NEW" in page
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", page)
    assert page == render_report(made_up_outcome(NAMES, 2, 30, 10, steady))


def test_too_few_windows_show_no_intervals_and_no_marks():
    page = render_report(made_up_outcome(NAMES, 2, 300, 9, steady))
    assert "No verdict" in page
    assert not re.search(r'95% interval|Likely ranks|% to |%\*|class="(up|down)"', page)


@pytest.mark.parametrize(("seats", "reason"), [(3, "nobody was ever absent"), (1, "played alone")])
def test_it_says_why_presence_was_not_measured(seats, reason):
    assert reason in render_report(made_up_outcome(NAMES, seats, 10, 10, steady))


def test_one_idle_entrant_has_a_report():
    assert "a played alone" in render_report(made_up_outcome(["a"], 1, 10, 10, lambda *_: 0.0))


def test_it_stays_small_and_one_entrants_errors_do_not_hide_anothers():
    def return_of(fixture, entrant):
        if entrant == 0:
            return f"{'long ' * 4000}{fixture.match}"
        return "rare" if entrant == 1 and fixture.round == 39 else steady(fixture, entrant)

    names = [f"agent {number}" for number in range(32)]
    page = render_report(made_up_outcome(names, 4, 32 * 40, 20, return_of))
    assert page.count("<details") == MOST_FORFEITS
    assert "<pre>rare</pre>" in page
    assert len(page.encode()) < 300_000


def test_an_axis_takes_in_zero_and_has_round_ticks():
    axis = Axis.around([0.013, None, 0.1])
    assert [format(tick, axis.tick_format) for tick in axis.ticks] == [
        f"+{percent}%" for percent in range(0, 11, 2)
    ]
    assert axis.x(0.05) == "50.00%"


def test_a_replay_ranks_the_entrants_without_the_house(tmp_path):
    Tournament(["random", "momentum"], 1, days=1, opponents=["hold"]).run(tmp_path / "out", 1)
    record, difference = replay_match(tmp_path / "out", 0)
    record.save(tmp_path / "match.zip")
    snapshot = Record.load(tmp_path / "match.zip").log.at()
    assert (difference, snapshot.info.house) == ("", ["hold"])
    assert sorted(ranking.ranks(snapshot)[:2]) == [1, 2]
    assert ranking.best_first(snapshot)[-1] == 2
