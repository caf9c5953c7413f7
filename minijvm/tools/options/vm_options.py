"""Options in HotSpot's spelling: -Xmx64m, -XX:+UseCondCardMark, -Xlog:gc, -Dkey=value, -ea."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from minijvm.gc.flags import FLAGS, Flag, switch
from minijvm.gc.interface.collectors import COLLECTORS, DEFAULT_COLLECTOR
from minijvm.runtime.process import MAX_STACK_BYTES, MIN_STACK_BYTES
from minijvm.tools.errors import UsageError, did_you_mean
from minijvm.tools.messages import warn

HOST_SWITCHES = {
    **{
        entry.switch: switch(False, f"The same as --gc {name}")
        for name, entry in reversed(COLLECTORS.items())
        if entry.switch
    },
    "BackgroundCompilation": switch(True, "Run on while hot code is optimised; -Xbatch turns this off"),
    "CompileThreshold": Flag(
        2000, 1, 1_000_000_000, "The calls after which a method is hot; a loop takes five times as many turns"
    ),
    "DoEscapeAnalysis": switch(True, "Do not allocate an object that never leaves its method"),
    "DumpPerfMapAtExit": switch(False, "Write /tmp/perf-PID.map, from which `perf` names methods"),
    "HeapDumpOnOutOfMemoryError": switch(False, "Write the heap as HPROF at the first OutOfMemoryError"),
    "HeapDumpPath": Flag(None, 0, 1, "The file or folder for that dump; %p is the process", is_text=True),
    "IgnoreUnrecognizedVMOptions": switch(False, "Only warn of a flag that is unknown or not supported"),
    "Inline": switch(True, "Compile a small or hot method into its callers"),
    "LoopUnrollLimit": Flag(None, 0, 65535, "Unroll no loop with more bytecode instructions than this"),
    "PrintCompilation": switch(False, "Print a line for each method or loop that is compiled"),
    "PrintGC": switch(False, "The same as -Xlog:gc"),
    "PrintGCDetails": switch(False, "The same as -Xlog:gc*"),
    "PrintFlagsFinal": switch(False, "Print every flag's value before the run"),
    "TieredCompilation": switch(True, "Start in the baseline. If off, the program's methods start optimised"),
    "TieredStopAtLevel": Flag(4, 0, 4, "Below 4, run only baseline code; -Xint is 0"),
    "UnlockDiagnosticVMOptions": switch(False, "Accepted; no flag is locked"),
    "UnlockExperimentalVMOptions": switch(False, "Accepted; no flag is locked"),
    "UseInterpreter": switch(True, "If off, as with -Xcomp, the library's methods start optimised too"),
    "UseOnStackReplacement": switch(True, "Move a hot loop into optimised code while it runs"),
    "UseSuperWord": switch(True, "Use vector instructions, which work on several elements at once"),
}
"""The flags that act before the run, and so are no part of `gc.flags`."""

ALL_FLAGS: dict[str, Flag] = FLAGS | HOST_SWITCHES

_COLLECTOR_SWITCHES = dict.fromkeys(entry.switch for entry in COLLECTORS.values() if entry.switch)
_SYNONYMS = {
    "-Xbatch": "-XX:-BackgroundCompilation",
    "-Xcomp": "-XX:-UseInterpreter",
    "-Xint": "-XX:TieredStopAtLevel=0",
    "-XX:+AlwaysTenure": "-XX:MaxTenuringThreshold=0",
    "-XX:+NeverTenure": "-XX:MaxTenuringThreshold=16",
    "-XX:+EliminateAllocations": "-XX:+DoEscapeAnalysis",
    "-XX:-EliminateAllocations": "-XX:-DoEscapeAnalysis",
}
_HEAP_SIZES = {"-Xms": ["InitialHeapSize"], "-Xmx": ["MaxHeapSize"], "-Xmn": ["NewSize", "MaxNewSize"]}
_UNITS = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_ASSERTIONS = {"-ea": True, "-enableassertions": True, "-da": False, "-disableassertions": False}
_VERBOSE_GC = ("-verbose:gc", "-verbosegc")
_WITHOUT_EFFECT = (
    *("-server", "-client", "-esa", "-dsa", "-verbose"),
    *("-Xshare", "-Xverify", "-Xrs", "-Xnoclassgc", "-Xcheck", "-Xdiag"),
)


def is_vm_option(word: str) -> bool:
    others = (*_ASSERTIONS, *_VERBOSE_GC, *_WITHOUT_EFFECT)
    return word.startswith(("-X", "-D")) or word.partition(":")[0] in others


class VmOptions:
    def __init__(self, known: Mapping[str, Flag], collector: str, is_lenient: bool) -> None:
        self.collector, self.is_lenient = collector, is_lenient
        self.known = {**known, **HOST_SWITCHES}
        self.flags: dict[str, Any] = {}  # Those of `gc.flags` that were given.
        self.switches: dict[str, bool] = {}  # Those of HOST_SWITCHES that were given.
        self.texts: dict[str, str] = {}  # The same for those that take a text.
        self.numbers: dict[str, int] = {}  # The same for those that take a number.
        self.logs: list[str] = []  # -Xlog options
        self.properties: dict[str, str] = {}
        self.stack_bytes: int | None = None
        self.enable_assertions = False

    def number(self, name: str) -> int:
        return self.numbers.get(name, int(HOST_SWITCHES[name].default or 0))

    def is_on(self, name: str) -> bool:
        return self.switches.get(name, bool(HOST_SWITCHES[name].default))


def parse(
    words: Sequence[str], flags: Mapping[str, Flag] = FLAGS, collector: str = DEFAULT_COLLECTOR
) -> VmOptions:
    """Read the options for a collector that has these flags.

    As on HotSpot, the last word on a matter stands.
    """
    options, old_log_file = VmOptions(flags, collector, "-XX:+IgnoreUnrecognizedVMOptions" in words), ""
    for word in words:
        if word.startswith("-Xloggc:"):
            old_log_file = f':file="{word.removeprefix("-Xloggc:")}"'
            continue
        try:
            _apply(_in_our_words(word), options)
        except ValueError as problem:
            raise UsageError(f"{word}: {problem}") from None
    if options.is_on("PrintGCDetails") or options.is_on("PrintGC") or old_log_file:
        options.logs.insert(0, f"-Xlog:gc{'*' * options.is_on('PrintGCDetails')}{old_log_file}")
    return options


def _in_our_words(word: str) -> str:
    """Give the option that does the same, if HotSpot has two names for it."""
    if found := re.fullmatch("-XX:ThreadStackSize=([0-9]+)([km]?)", word):  # It counts in kilobytes.
        return f"-Xss{number(found[1] + found[2])}k"
    return _SYNONYMS.get(word, word)


def _apply(word: str, options: VmOptions) -> None:
    if word == "-Xmixed":  # It undoes -Xint and -Xcomp.
        options.switches.pop("UseInterpreter", None)
        if options.numbers.get("TieredStopAtLevel") == 0:
            del options.numbers["TieredStopAtLevel"]
    elif word.startswith("-XX:"):
        _set_flag(word, options)
    elif word[:4] in _HEAP_SIZES:
        options.flags |= dict.fromkeys(_HEAP_SIZES[word[:4]], number(word[4:]))
    elif word.startswith("-Xss"):
        options.stack_bytes = number(word[4:])
        if not MIN_STACK_BYTES <= options.stack_bytes <= MAX_STACK_BYTES:
            raise ValueError(f"a stack must have from {MIN_STACK_BYTES >> 10}k to {MAX_STACK_BYTES >> 30}g")
    elif word in _VERBOSE_GC:
        options.logs.append("-Xlog:gc")
    elif word.partition(":")[0] == "-Xlog":
        options.logs.append(word)
    elif word.startswith("-D"):
        key, _, value = word[2:].partition("=")
        if not key:
            raise ValueError("a property is written -Dkey=value")
        options.properties[key] = value
    elif word in _ASSERTIONS:
        options.enable_assertions = _ASSERTIONS[word]
    elif word.partition(":")[0] in _ASSERTIONS:
        raise ValueError("not supported: assertions for one class or package; -ea enables them all")
    elif word.partition(":")[0] in _WITHOUT_EFFECT:
        warn(f"{word} is a HotSpot option that has no meaning here; ignoring it")
    else:
        name, rest = re.findall(r"(?s)([^0-9:]*)(.*)", word)[0]
        known = [f"{option}{rest}" for option in (*_HEAP_SIZES, "-Xss", "-Xlog", "-XX")]
        raise ValueError(f"there is no such option{did_you_mean(name + rest, known)}")


def flag_name(word: str) -> str:
    """Give the name in `-XX:+Name`, `-XX:-Name` or `-XX:Name=value`, and "" for any other word."""
    found = re.match(r"-XX:[-+]?([^=]*)", word)
    return found[1] if found else ""


def _set_flag(word: str, options: VmOptions) -> None:
    name = flag_name(word)
    start, has_value, value = word.partition("=")
    sign = start.removeprefix("-XX:").removesuffix(name)
    flag = options.known.get(name)
    if flag is None:
        from minijvm.tools.options import other_flags

        other_flags.judge(word, name, options.known, options.collector, options.is_lenient)
    elif flag.is_switch:
        if has_value or not sign:
            raise ValueError(f"{name} is a switch: write -XX:+{name} or -XX:-{name}")
        (options.switches if name in HOST_SWITCHES else options.flags)[name] = sign == "+"
    elif flag.is_text:
        if sign or not has_value:
            raise ValueError(f"{name} takes a text: write -XX:{name}=TEXT")
        options.texts[name] = value
    elif flag.words:
        if sign or value not in flag.words:
            raise ValueError(f"write -XX:{name}=WORD, and choose the word from {', '.join(flag.words)}")
        options.flags[name] = flag.words.index(value)
    elif sign or not has_value:
        raise ValueError(f"{name} takes a number: write -XX:{name}=N")
    elif name in HOST_SWITCHES:
        options.numbers[name] = number(value)
        if not flag.low <= options.numbers[name] <= flag.high:
            raise ValueError(f"{name} must be from {flag.low} to {flag.high}")
    elif flag.is_float:
        options.flags[name] = _decimal(value)
    elif flag.low < 0 and value.startswith("-"):
        options.flags[name] = -number(value[1:])
    else:
        options.flags[name] = number(value)


def _decimal(text: str) -> float:
    if not re.fullmatch(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text):
        raise ValueError("expected a number, such as 2 or 0.5")
    return float(text)


def number(text: str) -> int:
    unit = _UNITS.get(text[-1:].lower())
    digits = text[:-1] if unit else text
    if not (digits.isascii() and digits.isdigit() and len(digits) <= 20):
        raise ValueError("expected a whole number, which may end in k, m or g, and no space: as in -Xmx64m")
    return int(digits) * (unit or 1)


def final_flags(values: Mapping[str, int], options: VmOptions, collector: str) -> Iterator[str]:
    """Give the lines of -XX:+PrintFlagsFinal, in HotSpot's columns."""
    chosen = {
        name: collector in COLLECTORS and COLLECTORS[collector].switch == name for name in _COLLECTOR_SWITCHES
    }
    values = {name: options.is_on(name) for name in HOST_SWITCHES} | chosen | dict(values)
    given = {*options.flags, *options.switches, *options.texts, *options.numbers}
    yield "[Global flags]"
    for name, flag in sorted(options.known.items()):
        kind, value = _as_hotspot_shows(flag, values[name])
        origin = "default" if values[name] == flag.default else "ergonomic"
        if flag.is_text:
            kind, value, origin = "ccstr", options.texts.get(name, ""), "default"
        elif name in HOST_SWITCHES and not flag.is_switch:  # Without a number, there is no limit.
            value, origin = str(options.numbers.get(name, flag.default or flag.high)), "default"
        origin = "command line" if name in given else origin
        yield f"{kind:>9} {name:<40} = {value:<30} {'{product}':>20} {{{origin}}}"


def _as_hotspot_shows(flag: Flag, value: int) -> tuple[str, str]:
    """Give the name of a flag's type, and its value as text."""
    if flag.is_switch:
        return "bool", str(bool(value)).lower()
    if flag.words:
        return "ccstr", flag.words[value]
    if flag.is_float:
        return "double", f"{value:f}"
    return "size_t" if flag.is_size else "intx" if flag.low < 0 else "uintx", str(value)
