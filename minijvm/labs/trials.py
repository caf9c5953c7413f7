"""Runs a case in this process, with an answer in place. A process can do that only once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from minijvm.jit.settings import Settings
from minijvm.labs.answers import Answer, load_answer, replaces_runtime
from minijvm.labs.model import Case, Lab
from minijvm.labs.whole_collectors import load_collector
from minijvm.runtime.image import Image
from minijvm.runtime.program import Program
from minijvm.tools.building import program_files
from minijvm.tools.building.builder import Builder
from minijvm.tools.building.cache import Cache
from minijvm.tools.errors import UsageError
from minijvm.tools.options.resolving import Configuration, Options, resolve
from minijvm.tools.running import aftermath, launcher

_PAUSE_COUNTS = ("scanned_cards", "found_roots", "redirtied_cards", "copied_bytes", "promoted_bytes")


class _RememberingBuilder(Builder):
    """Cases share their code, and get it from the process that they are forked from."""

    def __init__(self, program: Path, quiet: bool) -> None:
        super().__init__(program_files.find(str(program)), quiet)
        self.built: dict[str, tuple[Image, Program]] = {}

    def build(self, settings: Settings, main: str | None) -> tuple[Image, Program]:
        if repr(settings) not in self.built:
            self.built[repr(settings)] = super().build(settings, main)
        return self.built[repr(settings)]


class Trials:
    """Runs a lab's cases with an answer, or else with the VM's own code. `options` adds to each case's."""

    answer: Answer

    def __init__(self, lab: Lab, options: Options) -> None:
        self.lab = lab
        self.options = options._replace(gc=lab.gc, verify=lab.is_code, deterministic=True)
        self._builders: dict[Path, Builder] = {}

    def load(self, answer: Path | None, problems: dict[str, str] | None = None) -> None:
        """Run the answer's Python. Call this before any case is built. `load_answer` explains `problems`."""
        if self.lab.whole_collector:
            self.answer = load_collector(self.lab, answer, is_graded=problems is not None)
            self.options = self.options._replace(gc=str(answer or self.lab.gc))
        else:
            self.answer = load_answer(self.lab, answer, problems)

    def leave_shared_cache(self, own_folder: Path) -> list[Path]:
        """Take from the user's cache all that no answer shapes, and keep the rest in this folder from now on.

        Other runs trust that cache, so an answer must not write there. Give the folders that are still read.
        """
        for case in self.lab.graded:
            builder = self._builder(case)
            _ = builder.classes, builder.library
            if not replaces_runtime(self.lab):
                builder.runtime(self._plain_configuration(case).settings)
        for builder in self._builders.values():
            builder.cache = Cache(str(own_folder))
        return [builder.library.folder for builder in self._builders.values() if builder.library.folder]

    def build(self, case: Case) -> tuple[Image, Program]:
        return self._builder(case).build(self.configuration(case).settings, None)

    def run(
        self,
        case: Case,
        args: Sequence[str] = (),
        once_ended: Callable[[], None] = lambda: None,
        once_loaded: Callable[[], None] = lambda: None,
    ) -> int:
        """Run a case, and give its exit status. `once_ended` is called before any report is made."""

        def set_up(program: Program) -> None:
            once_loaded()
            for name, value in case.probe.items():
                if name not in self._tallied():
                    raise UsageError(f"case {case.name}: the probe's `tally` has no field `{name}`")
                setattr(self.answer.tally, name, value)

        return launcher.launch_with(
            lambda: self._builder(case),
            self.configuration(case),
            args or case.args,
            self.options,
            set_up,
            once_ended,
        )

    def counts(self, case: Case) -> dict[str, int]:
        """Count the work of the run that has ended."""
        pauses, barriers = aftermath.pauses(), self.barriers(case)
        return {
            "pauses": len(pauses),
            **{name: sum(getattr(pause, name) for pause in pauses) for name in _PAUSE_COUNTS},
            "bytes_kept": sum(pause.used_after for pause in pauses),
            "cards_in_last_pause": pauses[-1].scanned_cards if pauses else 0,
            "pre_barriers_left": sum(each.startswith("pre") for each in barriers),
            "post_barriers_left": sum(each.startswith("post") for each in barriers),
            **{name: int(getattr(self.answer.tally, name)) for name in self._tallied()},
        }

    def barriers(self, case: Case) -> list[str]:
        details = self.build(case)[1].details()
        return [
            f"{barrier}-write barrier on line {position.line}"
            for store in details.stores
            if not (position := details.positions[store.position]).in_library
            for barrier, why_not in (("pre", store.no_pre_write), ("post", store.no_post_write))
            if why_not is None
        ]

    def _tallied(self) -> list[str]:
        return list(type(self.answer.tally).__annotations__) if self.answer.tally else []

    def _builder(self, case: Case) -> Builder:
        if case.program not in self._builders:
            self._builders[case.program] = _RememberingBuilder(case.program, self.options.quiet)
        return self._builders[case.program]

    def _plain_configuration(self, case: Case) -> Configuration:
        return resolve(self.options._replace(vm_options=[*case.vm_options, *self.options.vm_options])).pinned(
            "program"
        )

    def configuration(self, case: Case) -> Configuration:
        found = self._plain_configuration(case)
        return found._replace(settings=self.answer.applied_to(found.settings))
