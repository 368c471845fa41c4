"""A flow: annotators in an order that is checked before it runs."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from itertools import groupby
from typing import cast

from ..transport.health import Health, health_of
from .cas import Cas
from .chain import Chain
from .components import AnnotatedBatch, Annotator, Consumer, FlowStep
from .errors import SetupError
from .pool import Pool, in_thread

Stage = Annotator | Pool | list[Annotator | Pool]


class Flow:
    """Passes each batch through its stages, each of which has threads of its own.

    The steps of an inner list run side by side, and what they find is merged in that list's order.
    `given` names what each CAS holds when it comes.
    """

    name = "flow"

    def __init__(self, stages: Sequence[Stage], given: Iterable[str] = ()) -> None:
        self.needs = set(given)
        self.gives = set(self.needs)
        listed = [stage if isinstance(stage, list) else [stage] for stage in stages]
        for stage in listed:
            for step in stage:
                check_needs(step, self.gives, (other for stage in listed for other in stage))
            self.gives.update(*(step.gives for step in stage))
        self._stages = [stage for stage in _pooled(stages) if stage]
        self._pools = [pool for stage in self._stages for pool in stage]
        self.width = sum(max(pool.width for pool in stage) for stage in self._stages) or 1

    @property
    def health(self) -> Health:
        return health_of(*self._pools)

    def submit(self, batch: list[Cas]) -> Future[AnnotatedBatch]:
        work = Future[AnnotatedBatch]()
        work.set_result(AnnotatedBatch(batch, {}))
        for stage in self._stages:
            if len(stage) == 1:
                work = stage[0].submit_after(work)
            else:
                work = in_thread(_merge, work, [pool.submit_after(in_thread(_branch, work)) for pool in stage])
        return work

    def process(self, batch: list[Cas]) -> AnnotatedBatch:
        return self.submit(batch).result()

    def close(self) -> None:
        with ExitStack() as stack:
            for pool in self._pools:
                stack.callback(pool.close)


def check_needs(component: FlowStep | Consumer, given: Iterable[str], steps: Iterable[FlowStep] = ()) -> None:
    """Refuse a component that needs more than is `given`, and name the one of `steps` that would give it."""
    for need in sorted(set(component.needs).difference(given)):
        giver = next((step.name for step in steps if need in step.gives), None)
        mend = f"Put {giver} before it." if giver else "Add an annotator that does."
        raise SetupError(f"{component.name} needs {need}, which nothing before it in the flow gives. {mend}")


def copy_of(cas: Cas) -> Cas:
    return Cas(cas.post, cas.stamp, [*cas.annotations], {**cas.results}, {**cas.fields}, cas.failure, {**cas.scratch})


def _pooled(stages: Sequence[Stage]) -> Iterator[list[Pool]]:
    """Yield the pools of each stage. Plain annotators in a row share a thread, since they may share state."""
    for plain, group in groupby(stages, lambda stage: not isinstance(stage, list | Pool)):
        if plain:
            yield [_pool_of(cast(list[Annotator], list(group)))]
            continue
        for stage in group:
            steps = stage if isinstance(stage, list) else [stage]
            yield [step if isinstance(step, Pool) else _pool_of([step]) for step in steps]


def _pool_of(annotators: list[Annotator]) -> Pool:
    return Pool(lambda: Chain(annotators[0].name, annotators))


def _branch(work: Future[AnnotatedBatch]) -> AnnotatedBatch:
    """Copy a batch, so that steps that run side by side see nothing of each other."""
    return AnnotatedBatch([*map(copy_of, work.result().batch)], {})


def _merge(work: Future[AnnotatedBatch], branches: list[Future[AnnotatedBatch]]) -> AnnotatedBatch:
    """Add to a batch what was found in each of its copies."""
    batch, seconds = work.result()
    before = [(cas.post, len(cas.annotations)) for cas in batch]
    for copies, more_seconds in [branch.result() for branch in branches]:
        seconds = seconds | more_seconds
        for cas, copy, (post, mark) in zip(batch, copies, before, strict=True):
            cas.post = cas.post if copy.post is post else copy.post  # An annotator may fill in its language.
            cas.annotations += copy.annotations[mark:]
            cas.results |= copy.results
            cas.fields |= copy.fields
            cas.scratch |= copy.scratch
            cas.failure = cas.failure or copy.failure
    return AnnotatedBatch(batch, seconds)
