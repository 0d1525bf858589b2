"""`mtsim-marl data`: import, list, show and resample data sets."""

import textwrap
from collections.abc import Iterable
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from shutil import get_terminal_size
from typing import Annotated

import typer

from mtsim_marl.cli.options import OverwriteOption
from mtsim_marl.cli.terminal import print_table, say
from mtsim_marl.data import BUNDLED_SETS, MarketData, market_data, store
from mtsim_marl.data.daily import DAY
from mtsim_marl.data.importing import ImportOptions
from mtsim_marl.data.importing.contracts import describe
from mtsim_marl.data.importing.inspecting import find_gaps, find_jumps
from mtsim_marl.data.importing.report import counted
from mtsim_marl.data.importing.resampling import bar_length, spell_length
from mtsim_marl.errors import InputError
from mtsim_marl.writing import check_destination

app = typer.Typer(no_args_is_help=True, help="Import price files, and look data sets over.")

_MOST_SYMBOLS_SHOWN = 20
_MOST_FINDINGS_SHOWN = 3

SetArgument = Annotated[str, typer.Argument(metavar="SET", help="A file, or a bundled set.")]
OutOption = Annotated[Path, typer.Option(help="Write the set to this file.")]


@app.command("import")
def import_(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(help="Files of bars or ticks.")],
    *,
    out: OutOption,
    symbol: Annotated[
        str | None, typer.Option(help="The symbol's name, or the one to pick from many.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(help="The zone of the times, as America/New_York or UTC+2.")
    ] = None,
    date_order: Annotated[str | None, typer.Option(help="dmy, mdy or ymd.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark: . or ,")] = None,
    columns: Annotated[
        str | None, typer.Option(help="In order, as date,open,high,low,close. Skip one with -.")
    ] = None,
    bar: Annotated[
        str | None, typer.Option(help="The length of bar to make. From ticks, 1m by default.")
    ] = None,
    point: Annotated[
        float | None, typer.Option(help="The size of a point, to keep spreads given in points.")
    ] = None,
    adjust: Annotated[bool, typer.Option(help="Scale prices to the adjusted close.")] = True,
    specs: Annotated[Path | None, typer.Option(help="A TOML file of contracts.")] = None,
    kind: Annotated[str | None, typer.Option(help="share, forex, metal or crypto.")] = None,
    currency: Annotated[str | None, typer.Option(help="The currency of the prices.")] = None,
    contract_size: Annotated[float | None, typer.Option(help="Units in a lot.")] = None,
    duplicates: Annotated[
        str | None, typer.Option(help="Of two different bars at one time, keep the first or last.")
    ] = None,
    wide: Annotated[bool, typer.Option("--wide", help="Each column is a symbol's closes.")] = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Make a data set from exported files."""
    _check_out(out, [*files, specs] if specs else files, overwrite)
    options = {field.name: context.params[field.name] for field in fields(ImportOptions)}
    data, report = market_data.import_files(files, ImportOptions(**options))
    data.save(out, overwrite=overwrite)
    _summarise(f"Wrote {out}", data, _MOST_SYMBOLS_SHOWN)
    for note in dict.fromkeys(report.notes):
        _remark(note)
    for warning in report.warnings():
        _remark(warning, "yellow")
    if not report.dropped:
        say("No rows were dropped.")


@app.command("list")
def list_() -> None:
    """List the bundled sets."""
    rows = []
    for name in BUNDLED_SETS:
        data = MarketData.load(name)
        times = [bars["time"] for bars in data.tables.values()]
        first, last = min(own[0] for own in times), max(own[-1] for own in times)
        length = spell_length(min(bar_length(own, data.clock) for own in times))
        rows.append((name, length, _spell(first, DAY), _spell(last, DAY), ", ".join(data.symbols)))
    headings = ("Set", "Bar", "From", "To", "Symbols")
    print_table(headings, rows, left=set(headings))


@app.command()
def show(name: SetArgument) -> None:
    """Show a set's symbols, ranges, gaps and suspicious jumps."""
    data = MarketData.load(name)
    _summarise(name, data, len(data.symbols))
    findings = [line for symbol in data.symbols for line in _findings(data, symbol)]
    say("\n".join(findings) or "No gaps, and no suspicious jumps.")
    if data.credit:
        _remark(f"Credit: {data.credit}")


@app.command()
def resample(
    name: SetArgument,
    *,
    bar: Annotated[str, typer.Option(help="The new length, as 5m, 1h, 1d, 1w or 1mo.")],
    out: OutOption,
    overwrite: OverwriteOption = False,
) -> None:
    """Make a set with longer bars."""
    _check_out(out, [store.locate(name)], overwrite)
    data = market_data.resample(MarketData.load(name), bar)
    data.save(out, overwrite=overwrite)
    _summarise(f"Wrote {out}", data, _MOST_SYMBOLS_SHOWN)


def _check_out(out: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    for path in map(Path.expanduser, inputs):
        if out.exists() and path.exists() and out.samefile(path):
            raise InputError(f"--out {out} is also an input. Choose another name.")
    check_destination(out, store.KIND, overwrite)


def _summarise(title: str, data: MarketData, most: int) -> None:
    size = counted(sum(map(len, data.tables.values())), "bar")
    clocks = market_data.describe_clocks(data)
    say(f"{title}: {counted(len(data.symbols), 'symbol')}, {size}, in {clocks}", "bold")
    rows = []
    for symbol in data.symbols[:most]:
        times = data.tables[symbol]["time"]
        length = bar_length(times, data.clock)
        span = (_spell(times[0], length), _spell(times[-1], length))
        bars = f"{len(times):,} × {spell_length(length)}"
        rows.append((symbol, describe(data.symbols_info[symbol]), bars, *span))
    headings = ("Symbol", "Contract", "Bars", "From", "To")
    print_table(headings, rows, left=set(headings) - {"Bars"})
    if len(data.symbols) > most:
        say(f"And {len(data.symbols) - most:,} more, which `mtsim-marl data show` lists.")


def _findings(data: MarketData, symbol: str) -> Iterable[str]:
    bars = data.tables[symbol]
    length = bar_length(bars["time"], data.clock)
    if len(gaps := find_gaps(bars, length)):
        yield f"{symbol}: {counted(len(gaps), 'gap')}, longest first"
        for before, after, _ in gaps.head(_MOST_FINDINGS_SHOWN).rows():
            yield f"  no bars between {_spell(before, length)} and {_spell(after, length)}"
    if len(jumps := find_jumps(bars, length)):
        yield f"{symbol}: {counted(len(jumps), 'suspicious jump')}, largest first"
        for time, move in jumps.head(_MOST_FINDINGS_SHOWN).rows():
            yield f"  {move:+.1%} at {_spell(time, length)}"


def _spell(time: datetime, bar_seconds: int) -> str:
    clock = "" if bar_seconds >= DAY else " %H:%M" if bar_seconds >= 60 else " %H:%M:%S"
    return time.strftime(f"%Y-%m-%d{clock}")


def _remark(text: str, style: str = "") -> None:
    width = get_terminal_size().columns
    say(textwrap.fill(text, width, subsequent_indent="  ", break_on_hyphens=False), style)
