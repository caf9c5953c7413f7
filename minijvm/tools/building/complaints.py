"""Turns what the compilers raise into the errors that a user sees."""

from collections.abc import Iterator
from contextlib import contextmanager

from minijvm.jit.settings import FaultyCode, SettingsError
from minijvm.tools.errors import Error, Rejected, UsageError


@contextmanager
def settings_errors() -> Iterator[None]:
    """Turn a complaint about the settings, or about the Python that they name, into one of our errors."""
    try:
        yield
    except FaultyCode as error:
        raise Rejected(str(error)) from None
    except SettingsError as error:
        raise UsageError(str(error)) from None


@contextmanager
def as_our_errors() -> Iterator[None]:
    """Turn a compiler's complaint about the program into `Rejected`."""
    from minijvm.classfile.model import ClassFileError
    from minijvm.lang.diagnostics import CompileError
    from minijvm.lowlevel.source import TranslationError

    try:
        yield
    except CompileError as error:
        raise Rejected(str(error), error.diagnostics) from None
    except ClassFileError as error:
        from minijvm.classfile.explanation import explain

        lines = explain(error)
        lines += ["  `minijvm inspect PROGRAM --stage bytecode` lists the whole class"] * bool(lines)
        raise Rejected("\n".join([str(error), *lines])) from None
    except TranslationError as error:
        raise Rejected(str(error)) from None
    except (Error, SettingsError):
        raise
    except Exception as error:  # The compiler runs some of a user's functions in Python.
        from minijvm.jit.user_files import blame

        if faulty := blame(error):
            raise Rejected(str(faulty)) from None
        raise
