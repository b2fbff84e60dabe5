"""Pictures of clusters, as ellipses coloured by type."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sklilp._core import FloatArray, ImagesLike, Table
from sklilp.ilp import SUBBAND_ANGLES
from sklilp.plot._ilp import (
    BRIGHT_RIDGE,
    DARK_RIDGE,
    EDGE,
)
from sklilp.plot._picture import frame, read_picture, show_picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MIXED = "#ffee58"
_COLORS = {
    "edge (0°, 180°), tick on its bright side": EDGE,
    "bright ridge (90°)": BRIGHT_RIDGE,
    "dark ridge (-90°)": DARK_RIDGE,
    "mixed (phases between)": MIXED,
}
_FILL_OPACITY = 0.4


def plot_clusters(
    clusters: Table,
    image: ImagesLike = None,
    *,
    echoes: bool = False,
    legend: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw clusters as ellipses, coloured by type.

    An ellipse has its cluster's length and half its width, which is mostly the
    wavelets' blur.

    Parameters
    ----------
    clusters : structured array or data frame
        One image's table from `PhaseGMM`, or some of its rows.
    image : array, PIL image or path, optional
        Drawn beneath, in grey.
    echoes : bool, default=False
        Whether to draw the clusters that are not ``dominant`` too.
    legend : bool, default=True
        Whether to explain the colours, below the picture.
    ax : matplotlib Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib Axes
        Its coordinates are the image's pixels.

    Examples
    --------
    >>> from sklilp import ILPTransformer, PhaseGMM
    >>> from sklilp.datasets import make_segments
    >>> from sklilp.plot import plot_clusters
    >>> images, _ = make_segments(n_segments=4, random_state=0)
    >>> pyramids = ILPTransformer(output="coefficients").fit_transform(images)
    >>> ax = plot_clusters(PhaseGMM("auto").fit(pyramids).clusters_[0], images[0])
    >>> len(ax.collections[0].get_offsets())
    4
    """
    table = as_table(clusters, "dominant", "clusters, such as gmm.clusters_[0]")
    table = table if echoes else table[table["dominant"]]
    ends = [table[axis] + table["length"] / 2 for axis in ("row", "col")]
    ax = picture_axes(ax, image, np.max(ends, axis=1, initial=1))
    _draw_ellipses(ax, table[::-1])  # the most massive on top
    _draw_ticks(ax, table[table["kind"] == "edge"])
    if legend:
        add_legend(ax, _COLORS, n_columns=2)
    return ax


def as_table(rows: Any, field: str, what: str) -> Table:
    """Return a structured array or a data frame as the former, if it has `field`."""
    if hasattr(rows, "columns"):  # pandas or polars
        columns = {name: np.asarray(rows[name]) for name in rows.columns}
        fields = [(str(name), values.dtype) for name, values in columns.items()]
        rows = np.rec.fromarrays(list(columns.values()), fields)
    if field not in (getattr(getattr(rows, "dtype", None), "names", None) or ()):
        raise TypeError(
            f"The first argument must be one image's table of {what}; got "
            f"{type(rows).__name__}."
        )
    return np.atleast_1d(rows)


def colors_by_kind(table: Table) -> FloatArray:
    """Return an RGBA row for each edge, bright ridge, dark ridge or mixed feature."""
    from matplotlib.colors import to_rgba_array

    kind, is_bright = table["kind"], table["phase"] > 0
    types = np.select([kind == "edge", kind == "mixed", is_bright], [0, 3, 1], 2)
    return to_rgba_array(list(_COLORS.values()))[types]


def picture_axes(ax: "Axes | None", image: ImagesLike, extent: Any) -> "Axes":
    """Show the image, or else frame a (height, width) `extent`, in `ax` or anew."""
    import matplotlib.pyplot as plt

    picture = None if image is None else read_picture(image)
    if ax is None:
        ax = plt.subplots(figsize=(6.4, 6.9), layout="constrained")[1]
    if picture is not None:
        show_picture(ax, picture, brightness=0.85)
        frame(ax, picture.shape)
    elif not ax.images:
        frame(ax, tuple(extent))
    return ax


def _draw_ellipses(ax: "Axes", table: Table) -> None:
    from matplotlib.collections import EllipseCollection

    colors = colors_by_kind(table)
    ellipses = EllipseCollection(
        table["length"],
        table["width"] / 2,
        -table["angle"],  # rows run downwards
        units="xy",
        offsets=np.column_stack([table["col"], table["row"]]),
        offset_transform=ax.transData,
        facecolors=colors * [1, 1, 1, _FILL_OPACITY],
        edgecolors=colors,
        linewidths=1.1,
    )
    ax.add_collection(ellipses, autolim=False)


def _draw_ticks(ax: "Axes", edges: Table) -> None:
    from matplotlib.collections import LineCollection

    # Phase 0 is bright on the right of the subband's direction.
    angle = np.radians(edges["angle"])
    turn = angle - np.radians(SUBBAND_ANGLES)[edges["subband"]]
    side = np.sign(np.cos(turn) * np.cos(np.radians(edges["phase"])))
    outward = side * edges["width"] * [np.sin(angle), np.cos(angle)]
    centre = np.array([edges["col"], edges["row"]])
    ticks = np.stack([(centre + 0.25 * outward).T, (centre + 0.7 * outward).T], axis=1)
    ax.add_collection(LineCollection(list(ticks), colors=EDGE, linewidths=1.1), False)


def add_legend(ax: "Axes", colors: dict[str, str], n_columns: int) -> None:
    """Explain the colours, by their labels, below the picture."""
    from matplotlib.patches import Patch

    ax.legend(
        handles=[Patch(color=color, label=label) for label, color in colors.items()],
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=n_columns,
        frameon=False,
        fontsize="small",
    )
