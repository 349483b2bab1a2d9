"""Matplotlib, imported only when a plot is asked for."""

from typing import Any

from ..export.wording import shorten
from .cards import LINE
from .scene import Scene

_OTHER_SCRIPTS = ("Noto Sans CJK", "Microsoft YaHei", "PingFang", "Malgun Gothic", "Arial Unicode")


def axes(ax: Any, width: float, height: float, full_figure: bool = False) -> Any:
    """The given Axes, or one in a new figure of that many inches; `full_figure` has no margin."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need Matplotlib. Run `pip install matplotlib`, or install sapwood from its "
            "folder with the plot extra: pip install '.[plot]'"
        ) from error
    if full_figure:
        return pyplot.figure(figsize=(width, height)).add_axes((0, 0, 1, 1))
    ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(LINE)
    return ax


def plain() -> dict[str, Any]:
    """Text properties for users' words: never mathematics, and with fonts for other scripts."""
    from matplotlib import font_manager, rcParams

    fonts = {f.name for f in font_manager.fontManager.ttflist if f.name.startswith(_OTHER_SCRIPTS)}
    family = [*rcParams["font.family"], *sorted(fonts)]
    return {"parse_math": False, "usetex": False, "fontfamily": family}


def legend(ax: Any, keys: list[tuple[str, Any]]) -> None:
    """Of names and colours, to the right. Names go in afterwards, or `_x` would be left out."""
    from matplotlib.patches import Patch

    handles = [Patch(color=colour, label="key") for _, colour in keys]
    found = ax.legend(handles=handles, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    for text, (name, _) in zip(found.get_texts(), keys, strict=True):
        text.set(text=shorten(name, 26), fontsize="small", **plain())


def name_ticks(axis: Any, ticks: Any, labels: list[str]) -> None:
    """Slanted, if they would not fit side by side."""
    slanted = axis.axis_name == "x" and len(labels) * max(map(len, labels), default=0) > 54
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks(ticks, labels, **plain(), **slant)


def paint(scene: Scene, ax: Any) -> None:
    """Text and lines are sized at each draw, so they keep their proportions in any Axes."""
    from matplotlib.artist import Artist
    from matplotlib.patches import FancyBboxPatch

    ax.set(xlim=(0, scene.width), ylim=(scene.height, 0), aspect="equal")
    ax.set_axis_off()
    sized, style = [], plain()
    for line in scene.lines:
        (drawn,) = ax.plot(*zip(*line.points, strict=True), color=line.colour, zorder=1)
        drawn.set_solid_capstyle("butt")
        sized.append((drawn.set_linewidth, line.width))
    for box in scene.boxes:
        patch = FancyBboxPatch(
            box[:2], box.width, box.height, f"round,pad=0,rounding_size={box.radius}"
        )
        patch.set(fc=box.fill, ec=box.edge, ls="--" if box.dashed else "-", zorder=2)
        sized.append((ax.add_artist(patch).set_linewidth, 1))
    for text in scene.texts:
        align = {"start": "left", "middle": "center", "end": "right"}[text.anchor]
        weight = "bold" if text.bold else "normal"
        drawn = ax.text(*text[:3], color=text.colour, ha=align, weight=weight, **style)
        drawn.set_in_layout(False)
        sized.append((drawn.set_fontsize, text.size))

    def rescale() -> None:
        scale = points_per_pixel(scene, ax)
        for setter, size in sized:
            setter(size * scale)

    class Scaler(Artist):
        def draw(self, renderer: Any) -> None:
            rescale()

    ax.add_artist(Scaler()).set(zorder=0, in_layout=False)
    rescale()


def points_per_pixel(scene: Scene, ax: Any) -> float:
    return min(ax.bbox.width / scene.width, ax.bbox.height / scene.height) * 72 / ax.figure.dpi
