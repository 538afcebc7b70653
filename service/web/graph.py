"""The Graph page. The picture is laid out on the server, so that the page needs no script."""

import math
from collections.abc import Sequence

import numpy as np
from fastapi import APIRouter, Response
from numpy.typing import NDArray

from memory.operations.graph import EdgeEntry, get_edge_evidence, get_graph
from memory.operations.names import get_own_names, set_own_names
from service.web.request_context import Context, RequestContext

router = APIRouter()

_WIDTH_PIXELS = 860
_HEIGHT_PIXELS = 520
_MARGIN_X_PIXELS = 90
_MARGIN_Y_PIXELS = 40
_LAYOUT_STEPS = 300
_REPULSION = 0.3
_MAX_STEP_LENGTH = 0.2
# These keep the layout from dividing by zero when nodes share a position or a coordinate.
_MIN_DISTANCE = 0.01
_MIN_PADDING = 0.001


@router.get("/memory/graph")
def show_graph(context: Context, name: str = "") -> Response:
    """Show the graph around `name`, or the whole graph if `name` is blank or unknown."""
    with context.catch_problem():
        return _render_graph(context, name or None)
    return _render_graph(context, None)


@router.post("/memory/graph/names")
def submit_own_names_form(context: Context) -> Response:
    """Replace the person's other names with the lines of the form."""
    lines = context.field("names").splitlines()
    with context.catch_problem():
        context.call_once(set_own_names, names=[line.strip() for line in lines if line.strip()])
        return context.redirect("/memory/graph", done="saved")
    return _render_graph(context, None)


@router.get("/memory/graph/evidence")
def show_edge_evidence(context: Context, source: str = "", target: str = "", type: str = "") -> Response:
    """Show the quotes that state one edge."""
    return context.render(
        "graph_evidence.html", edge=context.call(get_edge_evidence, source=source, target=target, type=type)
    )


def _render_graph(context: RequestContext, centre_name: str | None) -> Response:
    """Render the Graph page."""
    graph = context.call(get_graph, name=centre_name)
    return context.render(
        "graph.html",
        graph=graph,
        centred=bool(centre_name),
        own_names=context.call(get_own_names).names,
        positions=_lay_out([node.name for node in graph.nodes], graph.edges),
        width=_WIDTH_PIXELS,
        height=_HEIGHT_PIXELS,
    )


def _lay_out(names: Sequence[str], edges: Sequence[EdgeEntry]) -> dict[str, tuple[int, int]]:
    """Return each name's position in pixels, by a force-directed layout.

    Nodes push each other apart, and edges and the centre pull them together. The nodes start on a circle, so the same
    graph always gets the same picture.
    """
    if len(names) < 2:
        return dict.fromkeys(names, (_WIDTH_PIXELS // 2, _HEIGHT_PIXELS // 2))
    angles = np.linspace(0, 2 * math.pi, len(names), endpoint=False)
    positions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    attraction = _build_attraction_matrix(names, edges)
    for step in range(_LAYOUT_STEPS):
        offsets = positions[:, None] - positions[None]
        distances = np.linalg.norm(offsets, axis=2) + _MIN_DISTANCE
        net_repulsion = _REPULSION / distances**3 - attraction
        forces = (offsets * net_repulsion[..., None]).sum(axis=1) - positions
        damped_forces = forces / (1 + np.linalg.norm(forces, axis=1, keepdims=True))
        cooling = 1 - step / _LAYOUT_STEPS
        positions += damped_forces * _MAX_STEP_LENGTH * cooling
    pixels = _scale_to_picture(positions).tolist()
    return {name: (round(x), round(y)) for name, (x, y) in zip(names, pixels, strict=True)}


def _build_attraction_matrix(names: Sequence[str], edges: Sequence[EdgeEntry]) -> NDArray[np.float64]:
    """Return how strongly each pair of nodes attracts. An edge pulls less between nodes that have many edges."""
    attraction = np.zeros((len(names), len(names)))
    for edge in edges:
        source = names.index(edge.source)
        target = names.index(edge.target)
        attraction[source, target] = 1
        attraction[target, source] = 1
    degrees = 1 + attraction.sum(axis=0)
    attraction /= np.sqrt(np.outer(degrees, degrees))
    return attraction


def _scale_to_picture(positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Stretch positions so that they fill the picture inside its margins."""
    extent = np.ptp(positions, axis=0) + 2 * _MIN_PADDING
    fractions = (positions - positions.min(axis=0) + _MIN_PADDING) / extent
    margins = np.array([_MARGIN_X_PIXELS, _MARGIN_Y_PIXELS])
    inner_size = np.array([_WIDTH_PIXELS, _HEIGHT_PIXELS]) - 2 * margins
    pixels: NDArray[np.float64] = fractions * inner_size + margins
    return pixels
