"""Chooses the barriers that a program gets: its collector's, or those of a user's file."""

import traceback
import types
from pathlib import Path

from minijvm.gc.plan import Plan
from minijvm.gc.plans import plan_for
from minijvm.jit.settings import Settings, SettingsError
from minijvm.lowlevel import ir
from minijvm.lowlevel.translator import Translator

REPLACEABLE = ("post_write", "post_write_range", "pre_write", "pre_write_range")


def plan_with_barriers(settings: Settings) -> Plan:
    plan, path = plan_for(settings.build.collector), settings.barrier_file
    if path is None:
        return plan
    names = vars(_execute(path))
    own = {name: names[name] for name in REPLACEABLE if isinstance(names.get(name), types.FunctionType)}
    if not own:
        raise SettingsError(f"{path} defines neither `post_write` nor `pre_write`")
    translator = Translator(ir.Module(), is_runtime=False)
    for name, function in own.items():
        if (original := getattr(plan, name)) is None:
            raise SettingsError(
                f"{path} defines `{name}`, but {settings.build.collector} has no such barrier"
            )
        expected, found = translator.function(original), translator.function(function)
        if (found.parameters, found.result) != (expected.parameters, expected.result):
            raise SettingsError(
                f"{path}:{function.__code__.co_firstlineno}: `{name}` must take"
                f" ({', '.join(map(str, expected.parameters))}) and return None"
            )
    return plan._replace(**own)


def _execute(path: str) -> types.ModuleType:
    module = types.ModuleType("barrier")
    try:
        exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except SyntaxError as error:
        raise SettingsError(f"{path}:{error.lineno}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path
        ]
        raise SettingsError(
            f"{path}{f':{lines[-1]}' if lines else ''}: {type(error).__name__}: {error}"
        ) from None
    return module
