"""Finds the collector that `--gc` and HotSpot's options choose.

A *switch*, such as -XX:+UseG1GC, chooses a family of collectors. A *mode* is a further option that chooses
one member. The table of collectors gives both. As on HotSpot, the last word about a flag stands.
"""

from collections.abc import Sequence

from minijvm.gc.interface.collectors import COLLECTORS, DEFAULT_COLLECTOR
from minijvm.tools.errors import UsageError
from minijvm.tools.options.vm_options import flag_name


def choose(named: str | None, words: Sequence[str]) -> str:
    """Give the collector that `--gc` names, or else the first that fits the switch and the mode."""
    last_words = {flag_name(word): word for word in words}
    known = dict.fromkeys(entry.switch for entry in COLLECTORS.values() if entry.switch)
    switches = [switch for switch in known if last_words.get(switch) == f"-XX:+{switch}"]
    if not switches:
        return named or DEFAULT_COLLECTOR
    if len(switches) > 1 or named not in (None, *_family(switches[0])):
        raise _conflict([last_words[switch] for switch in switches], named)
    mode = _mode_word(switches[0], words)
    return named or _in_mode(switches[0], mode)[0]


def check_mode(collector: str, words: Sequence[str]) -> None:
    """Refuse a mode that chooses another member of the collector's family."""
    switch = COLLECTORS[collector].switch if collector in COLLECTORS else ""
    mode = _mode_word(switch, words)
    if mode and collector not in _in_mode(switch, mode):
        raise _conflict([mode], collector)


def _family(switch: str) -> list[str]:
    return [name for name, entry in COLLECTORS.items() if entry.switch == switch]


def _mode_word(switch: str, words: Sequence[str]) -> str:
    """Give the last word that sets the flag of this family's modes, or "" if there is none."""
    flags = {flag_name(COLLECTORS[name].mode) for name in _family(switch) if COLLECTORS[name].mode}
    return next((word for word in reversed(words) if flag_name(word) in flags), "")


def _in_mode(switch: str, mode: str) -> list[str]:
    """List the members that have this mode. Those with no mode of their own take every other value."""
    family = _family(switch)
    exact = [name for name in family if COLLECTORS[name].mode == mode]
    return exact or [name for name in family if not COLLECTORS[name].mode]


def _conflict(words: list[str], named: str | None) -> UsageError:
    chosen = [*words, f"--gc {named}"] if named else words
    return UsageError(f"{' and '.join(chosen)} choose different collectors")
