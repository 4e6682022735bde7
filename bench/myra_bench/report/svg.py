"""Draws figures. ElementTree escapes every text, and the page's style sheet gives the colours."""

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, tostring

from myra_bench.report.figures import Figure, Plot, Series, Waterfall
from myra_bench.stats import in_ms

_WIDTH = 880
_ROW = 20
_COLOURS = 8
_MOST_TICKS = 8


@dataclass(frozen=True)
class _Axis:
    most: float
    start: float
    end: float

    @property
    def ticks(self) -> list[float]:
        rough = (self.most or 1) / _MOST_TICKS
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        return [step * index for index in range(math.ceil((self.most or 1) / step) + 1)]

    def at(self, value: float) -> float:
        return self.start + (self.end - self.start) * value / self.ticks[-1]


def draw(figure: Figure) -> str:
    svg = Element("svg", {"role": "img", "aria-label": figure.title})
    match figure:
        case Plot():
            height = _plot(svg, figure)
        case Waterfall():
            height = _waterfall(svg, figure)
    svg.set("viewBox", f"0 0 {_WIDTH} {height}")
    return tostring(svg, encoding="unicode")


def _add(svg: Element, tag: str, style: str, text: str | None = None, **attributes: float | str) -> None:
    values = {name: value if isinstance(value, str) else f"{value:.1f}" for name, value in attributes.items()}
    SubElement(svg, tag, {"class": style, **values}).text = text


def _x_grid(svg: Element, axis: _Axis, top: float, bottom: float, label: str) -> None:
    for tick in axis.ticks:
        _add(svg, "line", "grid", x1=axis.at(tick), x2=axis.at(tick), y1=top, y2=bottom)
        _add(svg, "text", "middle", f"{tick:g}", x=axis.at(tick), y=bottom + 18)
    _add(svg, "text", "middle", label, x=(axis.start + axis.end) / 2, y=bottom + 40)


def _plot(svg: Element, plot: Plot) -> int:
    finite = [[point for point in series.points if all(map(math.isfinite, point))] for series in plot.series]
    everything = [point for points in finite for point in points] or [(0, 0)]
    across = _Axis(max(x for x, _ in everything), 64, _WIDTH - 250)
    up = _Axis(plot.y_most or max(y for _, y in everything), 320, 12)
    _x_grid(svg, across, up.end, up.start, plot.x_label)
    for tick in up.ticks:
        _add(svg, "line", "grid", x1=across.start, x2=across.end, y1=up.at(tick), y2=up.at(tick))
        _add(svg, "text", "end", f"{tick:g}", x=across.start - 8, y=up.at(tick) + 4)
    _add(svg, "text", "middle", plot.y_label, transform=f"translate(14 {(up.start + up.end) / 2}) rotate(-90)")
    for index, (series, points) in enumerate(zip(plot.series, finite, strict=True)):
        colour, key_x, key_y = f"c{index % _COLOURS}", across.end + 24, up.end + 8 + 24 * index
        _series(svg, series, [(across.at(x), up.at(y)) for x, y in points], colour, up.start)
        if series.style == "dots":
            _add(svg, "circle", f"dot {colour}", cx=key_x + 10, cy=key_y, r=6)
        else:
            _add(svg, "path", f"curve {series.style} {colour}", d=f"M{key_x},{key_y}h20")
        _add(svg, "text", "key", series.name + ("" if points else " (never)"), x=key_x + 28, y=key_y + 4)
    return 370


def _series(svg: Element, series: Series, points: list[tuple[float, float]], colour: str, zero_y: float) -> None:
    if points and series.style == "steps":
        path = f"M{points[0][0]:.1f},{zero_y}" + "".join(f"H{x:.1f}V{y:.1f}" for x, y in points)
        _add(svg, "path", f"curve {colour}", d=path)
    elif points and series.style != "dots":
        _add(svg, "path", f"curve {series.style} {colour}", d="M" + "L".join(f"{x:.1f},{y:.1f}" for x, y in points))
    for x, y in points if series.style in ("dots", "line") else ():
        _add(svg, "circle", f"dot {colour}", cx=x, cy=y, r=7 if series.style == "dots" else 4)


def _waterfall(svg: Element, waterfall: Waterfall) -> int:
    finite_ms = [end_ms for ends_ms in waterfall.ends_ms.values() for end_ms in ends_ms if math.isfinite(end_ms)]
    axis = _Axis(max(finite_ms, default=0), 130, _WIDTH - 70)
    block = _ROW * (len(waterfall.stages) + 2)
    bottom = block * len(waterfall.ends_ms) - _ROW // 2
    _x_grid(svg, axis, _ROW, bottom, "From the end of speech (ms)")
    for index, (side, ends_ms) in enumerate(waterfall.ends_ms.items()):
        _add(svg, "text", "side", side, x=0, y=index * block + 14)
        start_ms = 0.0
        for row, (stage, end_ms) in enumerate(zip(waterfall.stages, ends_ms, strict=True), 1):
            y = index * block + row * _ROW + 4
            _add(svg, "text", "end", stage, x=axis.start - 10, y=y + 12)
            if math.isfinite(end_ms):
                x = axis.at(min(start_ms, end_ms))
                width = max(2, axis.at(end_ms) - x)
                _add(svg, "rect", f"bar c{index % _COLOURS}", x=x, y=y, width=width, height=_ROW - 5, rx=2)
                start_ms = end_ms
            _add(svg, "text", "key", in_ms(end_ms), x=axis.at(start_ms) + 8, y=y + 12)
    return bottom + 50
