"""Teaches click the words that `java` takes."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from minijvm.tools.vm_options import is_vm_option

F = TypeVar("F", bound=Callable[..., Any])

_NEGATIVE_NUMBER = re.compile(r"-\.?[0-9].*")
_JAVA_SPELLINGS = {"-cp": "--class-path", "-classpath": "--class-path"}


class JavaCommand(click.Command):
    """Takes options anywhere before `--`, HotSpot's among them, and negative numbers as arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = [option for option in self.get_params(ctx) if isinstance(option, click.Option)]
        names = {name for option in known for name in option.opts}
        with_value = {name for option in known if not option.is_flag for name in option.opts}
        options: list[str] = []
        positional: list[str] = []
        words = iter(args)
        for word in words:
            word = _JAVA_SPELLINGS.get(word, word)
            if word == "--":
                positional += words
            elif word in with_value:
                if (value := next(words, None)) is None:
                    raise click.UsageError(f"{word} needs a value", ctx)
                options += [word, value]
            elif is_vm_option(word) and "--vm-options" in names:
                options.append(f"--vm-options={word}")
            elif word == "-" or not word.startswith("-") or _NEGATIVE_NUMBER.fullmatch(word):
                positional.append(word)
            elif word.partition("=")[0] in names:
                options.append(word)
            elif word != "-jar":  # A jar is a program like any other.
                raise click.UsageError(self._refusal(word, names, bool(positional)), ctx)
        return super().parse_args(ctx, [*options, "--", *positional])

    def _refusal(self, word: str, names: set[str], follows_program: bool) -> str:
        from minijvm.tools.errors import did_you_mean

        takes_arguments = follows_program and any(parameter.nargs == -1 for parameter in self.params)
        otherwise = "; to pass it to the program, put -- before it" if takes_arguments else ""
        advice = did_you_mean(word.partition("=")[0], names - {"--vm-options"}, otherwise, cutoff=0.7)
        return f"{word}: there is no such option{advice}"


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate
