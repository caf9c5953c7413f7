"""Feeds tokens to Lark's LALR parser, and words its refusals as a Java programmer would."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any, cast

import lark
from lark import Lark, UnexpectedToken
from lark.lexer import Lexer
from lark.parsers.lalr_analysis import Shift

from minijvm.lang import syntax
from minijvm.lang.cache import cached
from minijvm.lang.diagnostics import CompileError, Diagnostic, Source, SyntaxFault
from minijvm.lang.parsing.lexer import KEYWORDS, Token, tokenize
from minijvm.lang.parsing.lookahead import classify
from minijvm.lang.parsing.tree_builder import TreeBuilder

MAX_OPEN_SYMBOLS = 30_000  # On the parser's stack, where each `else if` of a chain leaves six.
MAX_STATEMENT_TOKENS = 50_000

_ORPHANS = {
    "else": (
        "'else' without 'if'",
        "put braces around the statements of the if, and no ';' after its condition",
    ),
    "catch": ("'catch' without 'try'", "it must come right after a try block"),
    "finally": ("'finally' without 'try'", "it must come right after a try or catch block"),
    "case": ("'case' outside a switch", "check the braces of the switch"),
    "import": ("misplaced import", "imports come after the package line and before the first class"),
    "package": ("misplaced package declaration", "it must come first in the file"),
}


class _NoLexer(Lexer):
    """Lark wants a lexer, but gets its tokens through `feed_token`."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, *state: Any) -> Any:
        return iter(())


def _build_tables() -> bytes:
    grammar = Path(__file__).with_name("java.lark").read_text("utf-8")
    saved = io.BytesIO()
    Lark(
        grammar, parser="lalr", lexer=_NoLexer, keep_all_tokens=True, transformer=cast(Any, TreeBuilder())
    ).save(saved)
    return saved.getvalue()


class Parser:
    def __init__(self, cache: Path | None) -> None:
        self._lark = Lark.load(io.BytesIO(cached(cache, f"grammar.{lark.__version__}.tables", _build_tables)))
        self._terminals = {each.pattern.value: each.name for each in self._lark.terminals} | {"END": "$END"}

    def parse(self, source: Source) -> syntax.Unit:
        run = _Run(self._lark.parse_interactive("").parser_state, self._terminals, source)
        try:
            unit = run.parse()
        except SyntaxFault as fault:
            raise CompileError([*run.errors, source.diagnostic(*fault.args)]) from None
        if run.errors:
            raise CompileError(run.errors)
        return unit


class _Run:
    """The parsing of one file. It goes on after a forgotten `;`, and stops at any other error."""

    def __init__(self, state: Any, terminals: dict[str, str], source: Source) -> None:
        self.state = state
        self.terminals = terminals
        self.source = source
        self.errors: list[Diagnostic] = []

    def parse(self) -> syntax.Unit:
        previous = Token(";", "", 0)
        length = 0
        for token in classify(tokenize(self.source.text), self.accepts):
            length = 0 if token.kind == ";" else length + 1
            if length > MAX_STATEMENT_TOKENS:
                message = f"the statement is longer than the limit of {MAX_STATEMENT_TOKENS:,} tokens"
                raise SyntaxFault(token.pos, message, "split it into several statements")
            if len(self.state.state_stack) > MAX_OPEN_SYMBOLS:
                raise SyntaxFault(token.pos, "this code is nested or chained too deeply", "split it up")
            try:
                result = self.feed(token)
            except UnexpectedToken:
                result = self.recover(previous, token)
            previous = token
        return cast(syntax.Unit, result)

    def feed(self, token: Token) -> object:
        token.type = self.terminals.get(token.kind, token.kind)
        return self.state.feed_token(token, token.kind == "END")

    def accepts(self, *kinds: str) -> bool:
        """Whether the parser could go on with tokens of these kinds, found by a dry run on its tables."""
        table, stack = self.state.parse_conf.states, self.state.state_stack
        depth = len(stack)
        pushed: list[int] = []
        for kind in kinds:
            terminal = self.terminals.get(kind, kind)
            while True:
                action, argument = table[pushed[-1] if pushed else stack[depth - 1]].get(
                    terminal, (None, None)
                )
                if action is None:
                    return False
                if action is Shift:
                    pushed.append(argument)
                    break
                kept = len(pushed) - len(argument.expansion)
                depth += min(kept, 0)
                del pushed[max(kept, 0) :]
                if argument.origin.name == "start":
                    return True
                pushed.append(table[pushed[-1] if pushed else stack[depth - 1]][argument.origin.name][1])
        return True

    def recover(self, previous: Token, token: Token) -> object:
        end = previous.pos + len(previous.text)
        starts_line = "\n" in self.source.text[end : token.pos]
        if not (
            (starts_line or token.kind == "}")
            and previous.kind not in ";{}"
            and self.accepts(";", token.kind)
        ):
            raise SyntaxFault(*self.explain(previous, token, end))
        self.errors.append(self.source.diagnostic(end, "';' expected", "end the statement with a semicolon"))
        self.feed(Token(";", ";", end))
        return self.feed(token)

    def explain(self, previous: Token, token: Token, end: int) -> tuple[int, str, str]:
        found = f"'{token.text[:30]}'"
        between_statements = previous.kind in (";", "{", "}")
        if token.kind == "END":
            return previous.pos, "reached end of file while parsing", "a closing '}' is probably missing"
        if token.kind in _ORPHANS and between_statements:
            return token.pos, *_ORPHANS[token.kind]
        if previous.text == "module" and token.kind == "NAME":
            return (
                previous.pos,
                "not supported: modules",
                "import classes or packages, as in `import java.util.*;`",
            )
        if token.kind == "this" and self.accepts("NAME", ")", "{") and not self.accepts("LITERAL"):
            return token.pos, "not supported: receiver parameters", "remove this parameter"
        if token.kind == "<" and previous.kind == "new":
            return (
                token.pos,
                "not supported: explicit type arguments of a constructor",
                "let them be inferred",
            )
        if between_statements and self.accepts("class"):
            if self.accepts("if"):
                return token.pos, f"a statement cannot start with {found}", "check the brackets before it"
            hint = "statements belong inside a method; check the braces above"
            return token.pos, f"a declaration cannot start with {found}", hint
        if self.accepts("LITERAL"):
            return (
                token.pos,
                f"illegal start of expression: {found}",
                "a value or a statement is missing here",
            )
        if token.text in KEYWORDS and self.accepts("NAME") and not self.accepts(";"):
            return token.pos, f"a name is expected, but {found} is a keyword", "add a name, or choose another"
        if previous.kind == "NAME" and token.kind == "(" and self.accepts("=") and self.accepts(";", "if"):
            return token.pos, "a method cannot be declared inside a method", "a '}' is probably missing above"
        expected = [
            kind for kind in (")", "]", ";", "{", "(", ">", ":", "}", "while", "->") if self.accepts(kind)
        ]
        if self.accepts("NAME") and (not expected or not self.accepts("=")) and not self.accepts("{"):
            hint = "a declaration needs a type and a name, and statements belong inside a method"
            return end, f"a name is expected before {found}", hint
        if expected:
            return (
                end,
                f"'{expected[0]}' expected",
                f"add it, or the operator or comma that is missing before {found}",
            )
        return token.pos, f"{found} is not expected here", "check the code just before it"
