"""The notices about how a run went wrong, without a run or a browser."""

import ctypes
from types import SimpleNamespace
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from minijvm.lowlevel import Address, size_of
from minijvm.runtime import error_tail
from minijvm.tools.viewer import endings

LISTING = SimpleNamespace(find=lambda class_name, file, line: (f"{class_name} in {file}", line))
TRACE = """\
Exception in thread "worker" java.lang.IllegalStateException: two
lines
\tat java.base/java.util.ArrayList.get(ArrayList.mj:40)
\tat app.Main$Inner.<init>(my café.mj:7)
Caused by: java.lang.Error
\tat app.Main.main(my café.mj:3)
\t... 1 more"""


def notices(errors, status):
    return list(endings.of_errors(errors, status, LISTING))


def test_an_exception_is_found_among_other_output_with_the_programs_own_line():
    (notice,) = notices(f"no newline{TRACE}\nlater words\n", 0)
    assert notice == (TRACE.partition("\n")[0], ("app.Main$Inner in my café.mj", 7), TRACE, False)


def test_many_exceptions_and_a_deep_trace_say_that_they_are_cut():
    deep = 'Exception in thread "main" java.lang.StackOverflowError\n' + "\tat A.f(A.mj:2)\n" * 1024
    count, *_, last = found = notices(f"{TRACE}\n" * 9 + deep, 1)
    assert len(found) == 1 + endings.MOST_EXCEPTIONS and count.headline.startswith("At least 10 threads")
    assert f"and {1025 - endings.MOST_REPORT_LINES} more lines" in last.report


def test_other_output_is_shown_only_if_the_run_failed():
    assert notices("usage: Main N\n", 0) == notices("", 2) == []
    (notice,) = notices("first\nusage: Main N\n", 2)
    assert notice.headline.endswith("status 2. Its standard error ends: usage: Main N")


@given(st.lists(st.text("abc\n", max_size=40), max_size=8))
@settings(derandomize=True, max_examples=100, deadline=None)
def test_the_tail_is_the_end_of_what_was_written(pieces):
    memory, ring = (ctypes.create_string_buffer(size) for size in (size_of(error_tail.ErrorTail), 16))
    tail = error_tail.ErrorTail.at(Address(ctypes.addressof(memory)))
    tail.ring = Address(ctypes.addressof(ring))
    with mock.patch.multiple(error_tail, TAIL_BYTES=16, error_tail=tail):
        for piece in pieces:
            text = ctypes.create_string_buffer(piece.encode())
            tail.add(Address(ctypes.addressof(text)), len(piece))
        assert error_tail.last_errors() == "".join(pieces)[-16:]
