"""Draws a diagram as SVG. Lanes stand at percentages, so it fits a phone while its text keeps its size."""

import textwrap
from html import escape

from paylab.reports.diagram.model import Diagram, Row
from paylab.reports.terminal import printable

_LINE_PX, _HEAD_PX, _MARGIN_PERCENT = 16, 44, 10
# A little over the mean width of a character, since the reader's font is unknown.
_CHARACTER_PX = 7.4
# What fits on a phone, beside an outer lane and around an inner one.
_OUTER_CHARACTERS, _INNER_CHARACTERS, _MOST_LINES = 40, 32, 3


def to_svg(diagram: Diagram, title: str, *, style: str = "", width_px: int | None = None) -> str:
    """Every row links to `#L` and its trace line. With a `style` it is a picture of its own, with no links."""
    step = (100 - 2 * _MARGIN_PERCENT) / (len(diagram.lanes) - 1)
    places = {lane: round(_MARGIN_PERCENT + index * step, 2) for index, lane in enumerate(diagram.lanes)}
    rows, top = [], _HEAD_PX
    for row in diagram.rows:
        shapes, height = _box(row, places, top) if row.to is None else _arrow(row, places, top)
        area = f'<rect class="area" y="{top}" width="100%" height="{height}" rx="6"/>'
        if style:
            rows.append(f'<g class="row {row.style}">{shapes}</g>')
        else:
            link = f'href="#L{row.event.line}" aria-label="{_spoken(row, diagram)}"'
            rows.append(f'<a class="row {row.style}" {link}>{area}{shapes}</a>')
        top += height
    heads = [_lane(name, places[lane], top + 6) for lane, name in diagram.lanes.items()]
    own = (
        f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width_px} {top + 12}" role="img"'
        if style
        else 'role="group"'
    )
    size = f'width="{width_px or "100%"}" height="{top + 12}"'
    backdrop = f'<style>{style}</style><rect class="paper" width="100%" height="100%" rx="10"/>' if style else ""
    return f'<svg class="diagram" {own} {size} aria-label="{_text(title)}">{backdrop}{"".join(heads + rows)}</svg>'


def _lane(name: str, x: float, bottom: int) -> str:
    line = f'<line class="life" x1="{x}%" x2="{x}%" y1="34" y2="{bottom}"/>'
    return f'{line}<text class="lane" x="{x}%" y="26" text-anchor="middle">{name}</text>'


def _arrow(row: Row, places: dict[str, float], top: int) -> tuple[str, int]:
    start, end = places[row.lane], places[row.to or row.lane]
    left, right = sorted((start, end))
    if left == min(places.values()):
        x, anchor, shift = left, "start", 8
    elif right == max(places.values()):
        x, anchor, shift = right, "end", -8
    else:
        x, anchor, shift = (left + right) / 2, "middle", 0
    lines = _lines(row, _OUTER_CHARACTERS)
    y = top + len(lines) * _LINE_PX + 12
    back = -1 if end > start else 1
    tip = "M-6-6L6 6M-6 6L6-6" if row.lost else f"M0 0l{9 * back}-4.5v9z"
    shapes = f'<line class="shaft" x1="{start}%" x2="{end}%" y1="{y}" y2="{y}"/>'
    shapes += _at(end, y, f'<path class="{"cross" if row.lost else "tip"}" d="{tip}"/>')
    return shapes + _at(x, top + 4, _texts(lines, shift, anchor)), y - top + 10


def _box(row: Row, places: dict[str, float], top: int) -> tuple[str, int]:
    if row.style == "heading":
        lines = _lines(row, _OUTER_CHARACTERS)
        height = len(lines) * _LINE_PX + 8
        band = f'<rect class="box" y="{top + 8}" width="100%" height="{height}" rx="4"/>'
        return band + _at(0, top + 12, _texts(lines, 10, "start")), height + 12
    x = places[row.lane]
    side = 1 if x == min(places.values()) else -1 if x == max(places.values()) else 0
    lines = _lines(row, _OUTER_CHARACTERS - 2 if side else _INNER_CHARACTERS)
    width, height = round(max(len(text) for _, text in lines) * _CHARACTER_PX) + 20, len(lines) * _LINE_PX + 10
    # At an outer lane the box leans inwards, and still covers the lane.
    middle = side * max(0, width // 2 - 26)
    box = f'<rect class="box" x="{middle - width // 2}" width="{width}" height="{height}" rx="6"/>'
    return _at(x, top + 5, box + _texts(lines, middle, "middle", 5)), height + 10


def _lines(row: Row, characters: int) -> list[tuple[str, str]]:
    """Each with its class. A sign goes with every colour."""
    sign = "\u26a0\ufe0e " if row.style == "alarm" else "\u2715 " if row.lost and row.to is None else ""
    lines = []
    for kind, text in (("label", sign + row.label), ("detail", row.detail)):
        shown = printable(text[: characters * (_MOST_LINES + 1)])
        fits = len(shown) <= characters
        wrapped = [shown] if fits else textwrap.wrap(shown, characters, max_lines=_MOST_LINES, placeholder="…")
        lines += [(kind, line) for line in wrapped if line]
    return lines or [("label", "?")]


def _texts(lines: list[tuple[str, str]], x: int, anchor: str, top: int = 0) -> str:
    return "".join(
        f'<text class="{kind}" x="{x}" y="{top + number * _LINE_PX - 4}" text-anchor="{anchor}">{escape(text)}</text>'
        for number, (kind, text) in enumerate(lines, start=1)
    )


def _at(x_percent: float, y: int, shapes: str) -> str:
    """Paths take no percentages, so they go inside a frame that does."""
    return f'<svg x="{x_percent:g}%" y="{y}" overflow="visible">{shapes}</svg>'


def _spoken(row: Row, diagram: Diagram) -> str:
    way = " to ".join(diagram.lanes[lane] for lane in (row.lane, row.to) if lane and row.style != "heading")
    said = ", ".join(filter(None, (way, row.label[:200], row.detail[:200])))
    return _text(f"{said}. Trace line {row.event.line}")


def _text(text: str) -> str:
    return escape(printable(text))
