"""The compiler calls these rules in Python, so their exceptions and endless loops need catching."""

from collections.abc import Callable

from minijvm.jit import elision
from minijvm.jit.elision import Known
from minijvm.labs.answers import blaming, time_limit
from minijvm.tools.errors import Rejected

from . import answer

Rule = Callable[[Known, Known], str | None]


def guarded(rule: Rule) -> Rule:
    file, line = rule.__code__.co_filename, rule.__code__.co_firstlineno

    def call(holder: Known, target: Known) -> str | None:
        with time_limit(), blaming(file):
            reason: object = rule(holder, target)
        if reason is None or (isinstance(reason, str) and reason):
            return reason
        raise Rejected(
            f"{file}:{line}: error: `{rule.__name__}` returned {reason!r:.40}\n"
            "  help: return a reason in words to remove the barrier, or None to keep it"
        )

    return call


REPLACEMENTS = {
    elision.why_no_pre_write: guarded(answer.why_no_pre_write),
    elision.why_no_post_write: guarded(answer.why_no_post_write),
}
