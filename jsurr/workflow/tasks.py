"""Work on each output: errors that name it, one figure of progress, and a prompt stop."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

from jsurr.analysis.study import Progress
from jsurr.core.model import Model
from jsurr.errors import JsurrError
from jsurr.runtime.own_code import holds_users_code
from jsurr.runtime.threads import thread_map


class OutputTasks:
    def __init__(self, place: str, names: Sequence[str], progress: Progress) -> None:
        self.place, self.names, self.progress = place, names, progress
        self.done, self.lock, self.stopped = [0.0, 0.0], threading.Lock(), False

    def report(self, task: str) -> None:
        if self.stopped:
            raise CancelledError
        with self.lock:
            self.progress(task, sum(self.done) / len(self.done))

    def run(self, work: Callable[[int, Progress], Any], job: int = 0) -> list[Any]:
        """``work(output, progress)`` for each output, as the first job or the second."""
        results = []
        for output, name in enumerate(self.names):

            def progress(task: str, share: float, output: int = output, name: str = name) -> None:
                self.done[job] = (output + share) / len(self.names)
                self.report(f"{name}: {task}")

            try:
                results.append(work(output, progress))
            except JsurrError as error:
                raise type(error)(f'{self.place}, column "{name}": {error}') from None
        return results

    def side_by_side(self, jobs: Sequence[Callable[[], Any]], model: Model) -> list[Any]:
        """One job can compile or compute while another is traced."""
        with thread_map(1 if holds_users_code(model) else len(jobs)) as mapper:
            try:
                return list(mapper(lambda job: job(), jobs))
            finally:
                self.stopped = True  # after an error or an interrupt, they end at their next report
