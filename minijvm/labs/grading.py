"""Judges an answer by how the VM behaves with it, against how it behaves with its own code."""

from __future__ import annotations

import functools
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path

from minijvm.labs import sandbox, submissions
from minijvm.labs.catalogue import AnyPath
from minijvm.labs.model import Attempt, Case, Grade, Lab, Mark, Outcome, Status
from minijvm.labs.sandbox import Job
from minijvm.platform import container
from minijvm.tools.errors import Error, Rejected, UsageError, did_you_mean
from minijvm.tools.options.resolving import Options, resolve

CASE_SECONDS = 3.0

_HINTS = {
    "timeout": "Look for a loop whose variable does not advance, or a function that calls itself."
    " The VM's own function is replaced by yours, so calling it is calling yourself.",
    "crash": "Your code used a wrong address, or damaged something that was used later."
    " `print(address)` shows one.",
}


class Grader:
    """Grades any number of answers to one lab. The reference runs once."""

    def __init__(self, lab: Lab, seconds: float = CASE_SECONDS) -> None:
        resolve(Options(lab.gc))  # Refuses a system that we cannot run on.
        self.lab = lab
        self.seconds = seconds
        self._submissions: set[Path] = set()  # No answer may read another.

    def check(self, directory: AnyPath) -> Grade:
        """Grade the answer in one student's folder or zip."""
        return self._check(submissions.files_in(directory))

    def check_all(self, directory: AnyPath) -> Iterator[tuple[str, Grade]]:
        """Grade each submission in a folder or a zip. A name that two students have gets their IDs."""
        students = submissions.submissions_in(directory, self.lab.answer_file)
        namesakes = Counter(student.name for student in students)
        self._submissions.add(Path(directory).resolve())
        _ = self.reference
        with ThreadPoolExecutor(min(container.processor_count(), 8)) as pool:
            grades = pool.map(self._check, (student.files for student in students))
            for (name, id, _files), grade in zip(students, grades, strict=True):
                yield f"{name} ({id})" if namesakes[name] > 1 else name, grade._replace(student=name, id=id)

    def _check(self, files: Sequence[submissions.File]) -> Grade:
        place = ""
        try:
            file = submissions.find_answer(files, self.lab.answer_file)
            place, answer = str(file.path), submissions.read_answer(file)
            grade = self.grade(answer) if self.lab.is_code else self._grade_predictions(answer)
        except Rejected as refusal:
            grade = self._grade([_mark(case, "skipped") for case in self.lab.graded], str(refusal))
        return grade._replace(file=place)

    def grade(self, answer: bytes | None) -> Grade:
        """Grade the source of an `answer.py`. With None, grade the VM's own code.

        The hidden cases run in another process, and nothing of them changes the verdict on a visible one.
        """
        with ThreadPoolExecutor(1) as pool:
            trying = pool.submit(self._attempt, answer, is_hidden=False)
            _, visible = self.reference, trying.result()
        hidden = Attempt({}) if visible.refusal else self._attempt(answer, is_hidden=True)
        marks: list[Mark] = []
        unsafe: list[Case] = []  # The safety cases that the answer's own code has not passed.
        for case in self.lab.graded:
            attempt = hidden if case.is_hidden else visible
            found = attempt.outcomes.get(case.name)
            is_barred = case.stage == "economy" and any(
                case.is_hidden or not each.is_hidden for each in unsafe
            )
            if case.is_hidden and hidden.refusal:
                mark = _failed(case, hidden.refusal)
            elif found is None or is_barred:
                mark = _mark(case, "skipped")
            else:
                mark = _judge(case, found, self.reference.outcomes[case.name])._replace(printed=found.printed)
                if found.stand_ins and (mark.status == "failed" or case.stage == "economy"):
                    marks.append(_lacks(case, found.stand_ins[0], attempt))
                    continue
            marks.append(mark)
            if case.stage == "safety" and mark.status != "passed":
                unsafe.append(case)
        problems = list(dict.fromkeys(visible.problems.values()))
        return self._grade(marks, visible.refusal)._replace(problems=problems, printed=visible.printed)

    def _attempt(self, answer: bytes | None, is_hidden: bool) -> Attempt:
        """Run either the visible cases or the hidden ones."""
        lab, secrets = (
            self.lab,
            [*self._submissions, self.lab.folder / ".git", *filter(None, [self.lab.reference])],
        )
        if lab.hidden and not is_hidden:
            programs = {case.program for case in lab.cases if case.is_hidden}
            secrets += programs - {case.program for case in lab.cases if not case.is_hidden}
            secrets += [lab.hidden / "cases.toml", *{lab.hidden} - {lab.folder}]
        cases = tuple(case for case in lab.graded if case.is_hidden == is_hidden)
        job = Job(lab._replace(cases=cases, hidden=None), answer, self.seconds, secrets=tuple(secrets))
        return sandbox.attempt(job) if cases else Attempt({})

    @functools.cached_property
    def reference(self) -> Attempt:
        """Run the cases with the lab's own reference, or else with the VM's own code.

        It gets half the time, so that an answer is never cut short for being a little slower.
        """
        source = _private_reference(self.lab)
        code = "the VM's own code" if source is None else str(self.lab.reference)
        found = sandbox.attempt(Job(self.lab, source, self.seconds / 2, is_trusted=True))
        if found.refusal:
            raise Error(f"the lab {self.lab.name} does not run with {code}:\n{found.refusal}")
        for case in self.lab.graded:
            outcome, place = found.outcomes[case.name], f"the case {case.name} of the lab {self.lab.name}"
            if outcome.symptom:
                advice = " Raise --seconds." * (outcome.symptom == "timeout")
                raise Error(f"{place} fails with {code}:\n{outcome.story}{advice}")
            for name in set(case.counts) - set(outcome.counts):
                raise Error(f"{place} counts `{name}`; choose from {', '.join(outcome.counts)}")
            if source is not None and (mark := _judge(case, outcome, outcome)).status == "failed":
                raise Error(f"{place} has a limit that {code} does not meet:\n{mark.story}")
        return found

    def _grade_predictions(self, answer: bytes) -> Grade:
        try:
            predictions = tomllib.loads(answer.decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise Rejected(f"{self.lab.answer_file}: {error}") from None
        names = [case.name for case in self.lab.graded]
        for name in predictions:
            if name not in names:
                raise Rejected(f"{self.lab.answer_file}: nothing is called {name}{did_you_mean(name, names)}")
        outcomes = self.reference.outcomes
        return self._grade([_compare(case, predictions, outcomes[case.name]) for case in self.lab.graded])

    def _grade(self, marks: list[Mark], refusal: str = "") -> Grade:
        passed = all(mark.status == "passed" for mark in marks)
        score, most = sum(mark.score for mark in marks), sum(mark.max_score for mark in marks)
        return Grade(self.lab.name, self.lab.title, passed, score, most, refusal, marks)


def _private_reference(lab: Lab) -> bytes | None:
    """Read the lab's own reference. The students' copy of a lab lacks it, and then its limits must do."""
    if lab.reference is None:
        return None
    if lab.reference.exists():
        return lab.reference.read_bytes()
    for case in lab.graded:
        for name in set(case.counts) - set(case.limits):
            raise UsageError(
                f"{lab.reference} is missing, and the case {case.name} has no limit for `{name}`"
            )
    return None


def _judge(case: Case, found: Outcome, reference: Outcome) -> Mark:
    if found.symptom == "timeout":  # What the case is about has little to do with that.
        case = case._replace(hint="")
    if found.symptom:
        hint = case.hints.get(found.symptom, _HINTS.get(found.symptom, ""))
        is_verifiers = found.symptom not in ("crash", "timeout", "probe", "exception")
        # The verifier ends with general advice. A lab's own is nearer the mark.
        story = found.story.rpartition("\n\n")[0] if is_verifiers and hint else found.story
        return _failed(case, story, hint)
    if found.stdout != reference.stdout:
        story = f"{_difference(found.stdout, reference.stdout)}\n{found.story}".rstrip()
        return _failed(case, story, case.hints.get("output", ""))
    if not found.counts.keys() >= set(case.counts):
        return _failed(case, "The run did not report its work.")
    counts = {
        name: (found.counts[name], case.limits.get(name, reference.counts[name])) for name in case.counts
    }
    for name, (count, enough) in counts.items():
        if count > (enough if name in case.limits else enough * (1 + case.slack)):
            story = f"{_words(name).capitalize()}: {count:,}, where {enough:,} would do."
            if name.endswith("_barriers_left"):
                needless = Counter(found.barriers) - Counter(reference.barriers)
                story += "".join(f"\n  the {each} is needless" for each in needless if each[:3] == name[:3])
            return _failed(case, story, case.hints.get(name, ""))
    counted = ", ".join(f"{_words(name)} {count:,}" for name, (count, _) in counts.items())
    return _mark(case, "passed")._replace(counted=counted)


def _lacks(case: Case, function: str, attempt: Attempt) -> Mark:
    story = f"This case needs `{function}`, which cannot run.\n{attempt.problems.get(function, '')}"
    return _mark(case, "failed")._replace(story=story)


def _compare(case: Case, predictions: Mapping[str, object], reference: Outcome) -> Mark:
    """Judge a prediction.

    The student learns whether a wrong one is too high or too low, but not the number.
    """
    predicted, count = predictions.get(case.name), sum(reference.counts[name] for name in case.counts)
    if isinstance(predicted, bool) or not isinstance(predicted, int | float) or not abs(predicted) < 1e18:
        advice = f"Write `{case.name} = NUMBER` in answer.toml, without quotes or commas."
        return _failed(case._replace(hint=""), f"There is no prediction yet. {advice}")
    if count * (1 - case.slack) <= predicted <= count * (1 + case.slack):
        return _mark(case, "passed")._replace(counted=f"predicted {predicted:,}, counted {count:,}")
    return _failed(case, f"Your prediction of {predicted:,} is too {'high' if predicted > count else 'low'}.")


def _difference(found: str, wanted: str) -> str:
    pairs = zip_longest(found.split("\n"), wanted.split("\n"), fillvalue="")
    number, (line, right) = next((each for each in enumerate(pairs, 1) if len(set(each[1])) > 1), (1, "  "))
    return (
        f"The heap passed the verifier, but line {number} of the program's output is wrong.\n"
        f"  it printed  {line[:200] or '(nothing)'}\n  instead of  {right[:200] or '(nothing)'}"
    )


def _words(name: str) -> str:
    return name.replace("_", " ")


def _mark(case: Case, status: Status) -> Mark:
    score = case.points if status == "passed" else 0
    return Mark(case.name, case.stage, case.about, status, score, case.points, case.is_hidden)


def _failed(case: Case, story: str, hint: str = "") -> Mark:
    hints = "\n".join(filter(None, [case.hint, hint]))
    return _mark(case, "failed")._replace(story=story, hint=hints, program=_excerpt(case))


def _excerpt(case: Case) -> str:
    """Give the method that the case's first argument names, with line numbers; or else just the command."""
    text = case.program.read_text("utf-8-sig", errors="replace")
    name = re.escape(case.args[0]) if case.args else "main"
    heading = f"{case.program.name} {' '.join(case.args)}".strip()
    method = re.search(rf"(?m)(?:^[ \t]*//.*\n)*^([ \t]*)[\w ]*\bvoid {name}\(.*\{{\n(?:.*\n)*?\1\}}", text)
    if not method:
        return heading
    lines = enumerate(method[0].split("\n"), text.count("\n", 0, method.start()) + 1)
    return "\n".join([heading, *(f"{number:>4}  {line.removeprefix(method[1])}" for number, line in lines)])
