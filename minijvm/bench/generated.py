"""Writes programs of any size, to show how the time to compile grows."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from minijvm.bench.experiments import DRAFT_NUMBER, Start, Trial

_RECORDS = """\
import java.util.ArrayList;
import java.util.List;

public class Records {
%s
    public static void main(String[] args) {
        List<Object> all = new ArrayList<>();
%s
        int length = 0;
        for (Object each : all) length += each.toString().length();
        System.out.println(length);
    }
}
"""

_LOCALS = """\
import java.util.ArrayList;

public class Locals {
    public static void main(String[] args) {
        int sum = 0;
%s
%s
        System.out.println(sum);
    }
}
"""

_CHAINS = """\
public class Chains {
%s
    public static void main(String[] args) {
        long sum = 0;
%s
        System.out.println(sum + " in draft " + {draft});
    }
}
"""

# With its line in `main`, each takes 20 lines. The draft's number is in every method, and cancels out.
_CHAIN = """\
    static class Link# {
        Link# next;
        long value;

        Link#(long value) {
            this.value = value + {draft};
        }

        void append(long value) {
            next = new Link#(value - {draft});
        }

        static long total() {
            Link# first = new Link#(#);
            first.append(1);
            return first.value + first.next.value - {draft};
        }
    }
"""


def records(count: int) -> Trial:
    """Make a program that declares so many records, and turns one of each into a string."""
    declared = _numbered("    record R#(int id, String name, double weight) {}", range(count))
    made = _numbered('        all.add(new R#(#, "n", 1.5));', range(count))
    length = sum(len(f"R{n}[id={n}, name=n, weight=1.5]") for n in range(count))
    return _trial("Records", _RECORDS % (declared, made), str(length))


def live_locals(count: int) -> Trial:
    """Make a program whose one method has so many lists alive at once. About 1,600 fill a method's 64 KB."""
    made = _numbered("        ArrayList<Integer> list# = new ArrayList<>(); list#.add(#);", range(count))
    terms = [f"list{n}.get(0)" for n in range(count)]
    added = "\n".join(f"        sum += {' + '.join(terms[n : n + 5])};" for n in range(0, count, 5))
    return _trial("Locals", _LOCALS % (made, added), str(sum(range(count))))


def like_classes(count: int) -> Trial:
    """Make a program of so many classes, Link0 and so on, in which an edit changes every method."""
    called = _numbered("        sum += Link#.total();", range(count))
    text = (_CHAINS % (_numbered(_CHAIN, range(count)), called)).replace("{draft}", DRAFT_NUMBER)
    return _trial("Chains", text, f"{sum(range(count)) + count} in draft {DRAFT_NUMBER}", start="edited")


def _numbered(template: str, numbers: Iterable[int]) -> str:
    return "\n".join(template.replace("#", str(number)) for number in numbers)


def _trial(name: str, text: str, printed: str, start: Start = "new") -> Trial:
    return Trial(Path(f"{name}.mj"), (), (), f"{printed}\n", start=start, text=text)
