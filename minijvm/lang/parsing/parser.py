"""Feeds tokens to Lark's LALR parser."""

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
from minijvm.lang.diagnostics import MAX_ERRORS, CompileError, Diagnostic, Source, SyntaxFault
from minijvm.lang.parsing.lexer import Token, tokenize
from minijvm.lang.parsing.lookahead import classify
from minijvm.lang.parsing.mistakes import explain
from minijvm.lang.parsing.tree_builder import TreeBuilder

MAX_OPEN_SYMBOLS = 30_000  # On the parser's stack, where each `else if` of a chain leaves six.
MAX_STATEMENT_TOKENS = 50_000


class _NoLexer(Lexer):
    """Lark wants a lexer, but gets its tokens through `feed_token`."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, *state: Any) -> Any:
        return iter(())


def _build_tables() -> bytes:
    grammar = Path(__file__).with_name("java.lark").read_text("utf-8")
    saved = io.BytesIO()
    builder = cast(Any, TreeBuilder())
    Lark(grammar, parser="lalr", lexer=_NoLexer, keep_all_tokens=True, transformer=builder).save(saved)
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
                state = pushed[-1] if pushed else stack[depth - 1]
                action, argument = table[state].get(terminal, (None, None))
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
        ends_statement = (starts_line or token.kind == "}") and previous.kind not in (";", "{", "}")
        if not (ends_statement and self.accepts(";", token.kind)):
            raise SyntaxFault(*explain(previous, token, self.accepts))
        self.errors.append(self.source.diagnostic(end, "';' expected", "end the statement with a semicolon"))
        if len(self.errors) >= MAX_ERRORS:
            raise CompileError(self.errors)
        self.feed(Token(";", ";", end))
        return self.feed(token)
