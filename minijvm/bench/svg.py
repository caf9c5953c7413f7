"""What all our plots share: the SVG document, its colours, and round numbers for an axis."""

from __future__ import annotations

import math
from xml.etree.ElementTree import Element, SubElement, indent, tostring

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE: tuple[str, ...] = (
    "#0072b2",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#999999",
    "#000000",
)
PALETTE += ("#882255", "#332288", "#999933", "#44aa99", "#aa4499", "#661100")  # Paul Tol's, for more lines.
GRID = "#e4e4e4"


def document(title: str, width: float, height: float) -> Element:
    """Start a plot: a white page with its heading."""
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}")
    svg.attrib |= {"width": str(width), "font-family": "sans-serif", "font-size": "12"}
    add(svg, "title", title)
    add(svg, "rect", width="100%", height="100%", fill="white")
    add(svg, "text", title, x=12, y=22, font_size=15, font_weight="bold")
    return svg


def add(svg: Element, tag: str, text: str | None = None, /, **attributes: object) -> None:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    SubElement(svg, tag, named).text = text


def as_text(svg: Element) -> str:
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"


def round_numbers_around(low: float, high: float) -> list[float]:
    """List the numbers such as 0.5, 1, 2 and 5, from the last below `low` to the first above `high`."""
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    numbers = [step * 10.0**power for power in powers for step in (1, 2, 5)]
    first = max(each for each in numbers if each < low)
    last = min(each for each in numbers if each > high)
    return [each for each in numbers if first <= each <= last]
