"""The planes along one axis, through a sliding window. Memory follows the window alone."""

from collections.abc import Callable, Iterator

from gdl_jax.inference.plane import Plane
from gdl_jax.inference.settings import Progress, share_of
from gdl_jax.inference.stack.sharing import View, shared
from gdl_jax.inference.stack.windows import neighbourhood


def along_line(
    alone: Callable[[int, Progress], Plane],
    length: int,
    wanted: list[int],
    ensemble: bool,
    progress: Progress,
) -> Iterator[Plane]:
    """The `wanted` planes, in order. Each is read once, and before its result is yielded."""
    window: dict[int, tuple[Plane, list[View | None]]] = {}
    firsts = neighbourhood(wanted[-1], length).stop - neighbourhood(wanted[0], length).start
    steps = (share_of(progress, n, firsts + len(wanted)) for n in range(firsts + len(wanted)))
    for number in wanted:
        near = neighbourhood(number, length)
        window = {n: entry for n, entry in window.items() if n in near}
        for n in near:
            if n not in window:
                plane = alone(n, next(steps))
                window[n] = plane, [View.of(first) for first in plane.passes]
        (plane, views), step = window[number], next(steps)
        alike = [v for n, (p, v) in window.items() if n != number and p.split is plane.split]
        passes = []
        for part, view in enumerate(views):
            others = [other for theirs in alike if (other := theirs[part])]
            share = share_of(step, part, len(views))
            passes.append(shared(view, others, ensemble, share) if view and others else None)
        better = [second or first for first, second in zip(plane.passes, passes, strict=True)]
        yield plane._replace(passes=better, shared=any(passes))
