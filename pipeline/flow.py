"""A flow: annotators in an order that is checked before it runs."""

from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from typing import cast

from ..transport.health import Health, health_of
from .cas import Cas
from .chain import Chain
from .components import Annotator, Consumer
from .errors import SetupError
from .executor import Annotated, Executor, driven
from .pool import Pool

Step = Annotator | Executor


class Flow:
    """The steps of an inner list run side by side, and what they find is merged in that list's order.

    `given` names what each CAS holds when it comes.
    """

    name = "flow"

    def __init__(self, steps: Sequence[Step | list[Step]], given: Iterable[str] = ()) -> None:
        self.needs = set(given)
        self.gives = set(self.needs)
        stages = [step if isinstance(step, list) else [step] for step in steps]
        for stage in stages:
            for step in stage:
                check_needs(step, self.gives, (other for stage in stages for other in stage))
            self.gives.update(*(step.gives for step in stage))
        self._stages = [[_executor(step, len(stage) > 1) for step in stage] for stage in stages if stage]
        # A chain holds its caller, so chains in a row work on one batch between them.
        self.width = sum(max(_threads(each) for each in stage) for stage in self._stages) or 1

    @property
    def health(self) -> Health:
        return health_of(*(executor for stage in self._stages for executor in stage))

    def submit(self, batch: list[Cas]) -> Future[Annotated]:
        return driven(self._annotate(batch))

    def process(self, batch: list[Cas]) -> Annotated:
        return self.submit(batch).result()

    def close(self) -> None:
        with ExitStack() as stack:
            for stage in self._stages:
                for executor in stage:
                    stack.callback(executor.close)

    def _annotate(self, batch: list[Cas]) -> Generator[Future[Annotated], None, Annotated]:
        seconds: dict[str, float] = {}
        for stage in self._stages:
            alone = len(stage) == 1
            marks = [] if alone else [len(cas.annotations) for cas in batch]
            branches = [executor.submit(batch if alone else list(map(_branch, batch))) for executor in stage]
            for branch in branches:
                yield branch
                annotated = branch.result()
                seconds |= annotated.seconds
                if not alone:
                    _merge(batch, annotated.batch, marks)
        for cas in batch:
            cas.scratch.clear()
        return Annotated(batch, seconds)


def check_needs(component: Step | Consumer, given: Iterable[str], steps: Iterable[Step] = ()) -> None:
    for need in sorted(set(component.needs).difference(given)):
        giver = next((step.name for step in steps if need in step.gives), None)
        mend = f"Put {giver} before it." if giver else "Add an annotator that does."
        raise SetupError(f"{component.name} needs {need}, which nothing before it in the flow gives. {mend}")


def _executor(step: Step, beside_others: bool) -> Executor:
    executor = cast(Executor, step) if hasattr(step, "submit") else Chain(step.name, [cast(Annotator, step)])
    return Pool(lambda: executor) if beside_others and isinstance(executor, Chain) else executor


def _threads(executor: Executor) -> int:
    return 0 if isinstance(executor, Chain) else executor.width


def _branch(cas: Cas) -> Cas:
    return Cas(cas.post, cas.stamp, [*cas.annotations], {**cas.results}, {**cas.fields}, cas.failure, {**cas.scratch})


def _merge(batch: list[Cas], branches: list[Cas], marks: list[int]) -> None:
    for cas, branch, mark in zip(batch, branches, marks, strict=True):
        cas.annotations += branch.annotations[mark:]
        cas.results |= branch.results
        cas.fields |= branch.fields
        cas.scratch |= branch.scratch
        cas.failure = cas.failure or branch.failure
