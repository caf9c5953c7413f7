"""Answers a thread that asks for the heap to be examined."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from minijvm.gc.interface.collectors import CHOSEN
from minijvm.runtime.examination import Occasion, examination, shortage
from minijvm.runtime.image import Image
from minijvm.runtime.program import Program
from minijvm.tools.building.builder import Builder
from minijvm.tools.messages import say, warn
from minijvm.tools.options.resolving import Configuration, Options

if TYPE_CHECKING:
    from minijvm.tools.heap.snapshot import Snapshot
    from minijvm.tools.reports.results import HeapExplanation


class Examiner:
    """Explains or dumps the heap of the loaded program, each time that a thread asks."""

    def __init__(
        self, builder: Builder, configuration: Configuration, code: Program, options: Options
    ) -> None:
        self._builder, self._configuration, self._code, self._options = builder, configuration, code, options
        self._dumps = configuration.vm.is_on("HeapDumpOnOutOfMemoryError")
        self._native: Image | None = None
        self._failure: Exception | None = None
        self._explanation: HeapExplanation | None = None

    def begin(self) -> None:
        """Start on the request. The host's own thread goes on waiting for Ctrl-C or a crash."""
        import threading

        threading.Thread(target=self._answer, daemon=True).start()

    def _answer(self) -> None:
        try:
            self._examine(Occasion(examination.occasion))
        except Exception as error:  # The command reports it, after the program has ended.
            self._failure = error
        finally:
            if examination.occasion != Occasion.DUMP:
                examination.is_wanted_at_out_of_memory = examination.is_wanted_at_exit = False
            examination.answered.post()

    def _examine(self, occasion: Occasion) -> None:
        from minijvm.runtime.threads import world
        from minijvm.tools.heap import dumps
        from minijvm.tools.heap.native import code
        from minijvm.tools.heap.snapshot import Snapshot

        runtime = self._builder.runtime(self._configuration.settings)
        self._native = self._native or code.load(self._builder.cache, runtime)
        began = time.monotonic()
        with Snapshot(runtime, self._native, self._code.details()) as snapshot:
            if occasion == Occasion.EXIT:
                self._explain(snapshot, "exit")
                return
            text = snapshot.text_of(world.stopped_by.operand.target)
            if occasion == Occasion.DUMP:
                examination.error_number = dumps.dump_on_request(snapshot, text)
                return
            if self._dumps:
                dumps.dump_for_error(
                    snapshot, text, self._configuration.vm.texts.get("HeapDumpPath", ""), began
                )
            if self._options.explain_heap:
                self._explain(snapshot, f"OutOfMemoryError: {text}")

    def _explain(self, snapshot: Snapshot, occasion: str) -> None:
        from minijvm.tools.heap import explanation, wording

        self._explanation = explanation.explain(snapshot, occasion)
        if not self._options.no_tables:
            say(wording.report(self._explanation))

    def finish(self) -> HeapExplanation | None:
        """Report what is missing or went wrong, once the run has ended. Give the explanation, if any."""
        if self._failure:
            raise self._failure
        if self._options.explain_heap and self._explanation is None:
            warn("--explain-heap: the run was cut short, so the heap is not explained")
        elif shortage.was_uncaught and not (self._options.explain_heap or self._options.quiet):
            from minijvm.tools.heap import wording

            sizes = shortage.wanted_bytes, shortage.used_bytes, shortage.max_bytes
            say(wording.shortage(*sizes, CHOSEN.attributes.frees_objects))
        return self._explanation
