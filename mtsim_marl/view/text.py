"""Lines of text as images, in whichever installed font has the letters."""

import re
import warnings
from bisect import bisect_right
from functools import cache, lru_cache
from typing import NamedTuple

import pygame

from mtsim_marl.view.palette import Colour

# The first of each group that is installed, or else pygame's own font. Latin text uses group 0.
FAMILIES = (
    "segoeui,helveticaneue,liberationsans,arial,notosans,dejavusans",
    "dejavusans,arialunicodems,arial",
    "notosanscjksc,microsoftyahei,pingfangsc,hiraginosansgb,wenquanyimicrohei,droidsansfallback",
    "malgungothic,applesdgothicneo,nanumgothic",
    "notosansarabic,geezapro",
    "notosansdevanagari,nirmalaui",
    "notosansthai,leelawadeeui,thonburi",
)
_IN_EVERY_FONT = re.compile("[ -~·–…]*")
_RIGHT_TO_LEFT = re.compile("([\u0590-\u08ff]+(?: +[\u0590-\u08ff]+)*)")
_NO_GLYPH = "\U0010fffd"
_MOST_LETTERS = 400
_KEPT_ENDING = 3  # numbered names differ only at the end


class Line(NamedTuple):
    image: pygame.Surface
    baseline: int
    is_cut: bool


def start_fonts() -> None:
    pygame.font.init()
    try:
        _font(FAMILIES[0], 12).get_height()
    except pygame.error:  # the program has quit pygame since, which closes every font
        _font.cache_clear()


@lru_cache(maxsize=2048)
def typeset(text: str, colour: Colour, size: int, is_bold: bool, room: int) -> Line:
    """The text on one line, shortened with an ellipsis to at most `room` pixels."""

    def width(words: str) -> int:
        return sum(font.size(run)[0] for font, run in _runs(words, size, is_bold))

    def render(words: str) -> list[tuple[pygame.Surface, int]]:
        return [
            (font.render(run, True, colour), font.get_ascent())
            for font, run in _runs(words, size, is_bold)
            if (run and run.isascii()) or font.size(run)[0]  # pygame refuses text of no width
        ]

    text = text[:_MOST_LETTERS]
    parts = render(text)  # measuring first would take nearly as long again
    if is_cut := sum(part.width for part, _ in parts) > room:
        ending = "…" + (text[-_KEPT_ENDING:] if text[-1:].isdigit() and room > 5 * size else "")
        kept = bisect_right(range(len(text)), room, key=lambda n: width(text[:n] + ending))
        parts = render(text[: kept - 1].rstrip() + ending if kept else "")
    if len(parts) == 1:
        return Line(*parts[0], is_cut)
    image = pygame.Surface((sum(part.width for part, _ in parts), 3 * size), pygame.SRCALPHA)
    left, baseline = 0, 2 * size
    for part, ascent in parts:
        image.blit(part, (left, baseline - ascent))
        left += part.width
    return Line(image, baseline, is_cut)


def _runs(text: str, size: int, is_bold: bool) -> list[tuple[pygame.font.Font, str]]:
    """Stretches of one direction, each with its font. A letter that it lacks becomes its code."""
    if _IN_EVERY_FONT.fullmatch(text):
        return [(_font(FAMILIES[0], size, is_bold), text)]
    text = "".join(c if c.isprintable() else " " if c.isspace() else _code(c) for c in text)
    runs = []
    for place, run in enumerate(_RIGHT_TO_LEFT.split(text)):
        whole = (family for family in FAMILIES if all(_has(family, c) for c in run))
        family = next(whole, None) or max(FAMILIES, key=lambda f: sum(_has(f, c) for c in run))
        shown = "".join(c if _has(family, c) else _code(c) for c in run)
        script = "" if place % 2 == 0 or shown != run else "Hebr" if run < "\u0600" else "Arab"
        runs.append((_font(family, size, is_bold, script), shown))
    return runs


def _code(letter: str) -> str:
    return f"<{ord(letter):X}>"


@lru_cache(maxsize=8192)
def _has(family: str, letter: str) -> bool:
    """pygame cannot say, so compare the letter's image with that of a missing one."""
    font = _font(family, 12)
    if not font.size(letter)[0] or not font.size(_NO_GLYPH)[0]:
        return bool(font.size(letter)[0])
    drawn, missing = (font.render(c, True, "white") for c in (letter, _NO_GLYPH))
    return pygame.image.tobytes(drawn, "RGBA") != pygame.image.tobytes(missing, "RGBA")


@lru_cache(maxsize=64)
def _font(family: str, size: int, is_bold: bool = False, script: str = "") -> pygame.font.Font:
    font = pygame.font.Font(_font_file(family, is_bold))
    font.point_size = size
    if script:
        font.set_script(script)
        font.set_direction(pygame.DIRECTION_RTL)
    return font


@cache
def _font_file(family: str, is_bold: bool) -> str | None:
    with warnings.catch_warnings(action="ignore"):  # of a machine with no list of fonts
        return pygame.font.match_font(family, is_bold)
