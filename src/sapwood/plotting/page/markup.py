"""HTML from parts. A plain string is always escaped, so users' text stays text."""

from collections.abc import Iterable, Sequence
from html import escape

from ...description.metrics import Comparison, figure
from ..cards import BLUE


class Html(str):
    """Markup, which goes into the page as it is."""


def join(parts: Iterable[str]) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(part) for part in parts))


def tag(name: str, /, *children: str, **attributes: str) -> Html:
    """An attribute's name may end with an underscore, as `class_` must."""
    given = "".join(f' {key.rstrip("_")}="{escape(text)}"' for key, text in attributes.items())
    return Html(f"<{name}{given}>{join(children)}</{name}>")


def section(name: str, heading: str, *children: str) -> Html:
    return tag("section", tag("h2", heading), *children, id=name)


def note(*sentences: str) -> Html:
    return tag("p", " ".join(filter(None, sentences)))


def table(head: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "figures") -> Html:
    """Each row's first cell names it. On a phone, some kinds repeat the heading in each cell."""
    body = (
        tag(
            "tr",
            tag("th", first, scope="row"),
            *(
                tag("td", cell, **{"data-heading": heading})
                for heading, cell in zip(head[1:], rest, strict=True)
            ),
        )
        for first, *rest in rows
    )
    top = tag("thead", tag("tr", *(tag("th", heading, scope="col") for heading in head)))
    return tag("table", top, tag("tbody", *body), class_=kind)


def score_table(scores: Comparison) -> Html:
    rows = (
        (name, figure(value), figure(scores.constant[name]) if name in scores.constant else "–")
        for name, value in scores.model.items()
    )
    return table(("Score", "Model", "Baseline"), rows)


def bar(share: float, text: str) -> Html:
    """It is a border, since printers drop backgrounds."""
    line = tag("i", style=f"width:{share:.1%};border-color:{BLUE}")
    return tag("span", tag("span", line), tag("span", text), class_="bar")


def legend(keys: Iterable[tuple[str, str]]) -> Html:
    """From names and colours."""
    items = (tag("span", tag("i", style=f"border-color:{colour}"), name) for name, colour in keys)
    return tag("p", *items, class_="legend")
