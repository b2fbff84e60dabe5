from ._filters import blur
from ._jit import kernel
from ._lanes import (
    LANES,
    load,
    quarter_turn,
    store,
    times,
    to_planar,
    transpose_real,
    turn,
    weigh,
)
from ._missing import fill_missing, present_pixels
from ._parallel import (
    check_jobs,
    count_workers,
    map_images,
    map_items,
    map_stacks,
    split_jobs,
    with_progress,
)
from ._params import (
    check_choice,
    check_flag,
    check_int,
    check_real,
    check_subset,
    is_int,
    is_list_like,
    is_ordered,
)
from ._planes import ROUNDING, is_flat, luminance, opponent_planes
from ._scratch import scratch
from ._tiles import Tile, batches, round_up, split_into_tiles
from ._typing import BoolArray, ComplexArray, FloatArray, ImagesLike, IntArray, Table

__all__ = [
    "LANES",
    "ROUNDING",
    "BoolArray",
    "ComplexArray",
    "FloatArray",
    "ImagesLike",
    "IntArray",
    "Table",
    "Tile",
    "batches",
    "blur",
    "check_choice",
    "check_flag",
    "check_int",
    "check_jobs",
    "check_real",
    "check_subset",
    "count_workers",
    "fill_missing",
    "is_flat",
    "is_int",
    "is_list_like",
    "is_ordered",
    "kernel",
    "load",
    "luminance",
    "map_images",
    "map_items",
    "map_stacks",
    "opponent_planes",
    "present_pixels",
    "quarter_turn",
    "round_up",
    "scratch",
    "split_into_tiles",
    "split_jobs",
    "store",
    "times",
    "to_planar",
    "transpose_real",
    "turn",
    "weigh",
    "with_progress",
]
