"""The planes along one axis, through a sliding window. Memory follows the window alone."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from gdl_jax.inference.plane import Plane
from gdl_jax.inference.progress import Progress, shares
from gdl_jax.inference.stack.sharing import View, shared
from gdl_jax.inference.stack.windows import neighbourhood
from gdl_jax.inference.workers import in_parallel

Viewed = tuple[Plane, list[View | None]]


def along_line(
    alone: Callable[[int, Progress], Plane],
    length: int,
    wanted: list[int],
    ensemble: bool,
    progress: Progress,
    workers: int,
) -> Iterator[Callable[[], Plane]]:
    """A task for each of the `wanted` planes. Each is read once, before its task is yielded."""
    read = range(neighbourhood(wanted[0], length).start, neighbourhood(wanted[-1], length).stop)
    step = shares(progress, len(read) + len(wanted))

    def viewed(number: int) -> Viewed:
        plane = alone(number, step(number - read.start))
        return plane, [View.of(first) for first in plane.passes]

    window: dict[int, Viewed] = {}
    with closing(in_parallel((partial(viewed, n) for n in read), workers)) as firsts:
        numbered = zip(read, firsts, strict=True)
        for count, number in enumerate(wanted, len(read)):
            near = neighbourhood(number, length)
            window = {n: entry for n, entry in window.items() if n in near}
            while near[-1] not in window:
                window.update([next(numbered)])
            others = [window[n] for n in near if n != number]
            yield partial(_second_pass, window[number], others, ensemble, step(count))


def _second_pass(own: Viewed, near: list[Viewed], ensemble: bool, progress: Progress) -> Plane:
    plane, views = own
    alike = [theirs for other, theirs in near if other.split is plane.split]
    passes, step = [], shares(progress, len(views))
    for part, view in enumerate(views):
        others = [other for theirs in alike if (other := theirs[part])]
        passes.append(shared(view, others, ensemble, step(part)) if view and others else None)
    better = [second or first for first, second in zip(plane.passes, passes, strict=True)]
    return plane._replace(passes=better, shared=any(passes))
