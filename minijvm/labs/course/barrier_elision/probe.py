"""The compiler calls these rules in Python, so their exceptions and endless loops need catching."""

from collections.abc import Iterator

from minijvm.jit import elision
from minijvm.jit.elision import Known
from minijvm.labs.answers import checked

from . import answer


def problems(reason: object, holder: Known, target: Known) -> Iterator[str]:
    if reason is not None and not (isinstance(reason, str) and reason):
        yield (
            f"returned {reason!r:.40}\n"
            "  help: return a reason in words to remove the barrier, or None to keep it"
        )


REPLACEMENTS = {
    elision.why_no_pre_write: checked(answer.why_no_pre_write, problems),
    elision.why_no_post_write: checked(answer.why_no_post_write, problems),
}
