"""The bootstrap methods that `invokedynamic` names."""

from __future__ import annotations

from minijvm.classfile.model import CallSite, Constant, MemberRef, MethodHandle
from minijvm.classfile.opcodes import HANDLE_INSTRUCTIONS

HANDLE_KINDS = {op: kind for kind, op in reversed(HANDLE_INSTRUCTIONS.items())}

_TYPE = "Ljava/lang/invoke/MethodType;"
_HANDLE = "Ljava/lang/invoke/MethodHandle;"
_STRING = "Ljava/lang/String;"
_OBJECT = "Ljava/lang/Object;"


class Bootstrap:
    def __init__(
        self, owner: str, name: str, parameters: str, result: str = "Ljava/lang/invoke/CallSite;"
    ) -> None:
        signature = f"(Ljava/lang/invoke/MethodHandles$Lookup;{_STRING}{parameters}){result}"
        self.handle = MethodHandle(
            HANDLE_KINDS["invokestatic"], MemberRef(f"java/lang/{owner}", name, signature)
        )

    def site(self, name: str, signature: str, *arguments: Constant) -> CallSite:
        return CallSite(name, signature, self.handle, arguments)


CONCATENATION = Bootstrap(
    "invoke/StringConcatFactory", "makeConcatWithConstants", f"{_TYPE}{_STRING}[{_OBJECT}"
)
LAMBDA = Bootstrap("invoke/LambdaMetafactory", "metafactory", f"{_TYPE}{_TYPE}{_HANDLE}{_TYPE}")
LAMBDA_WITH_EXTRAS = Bootstrap("invoke/LambdaMetafactory", "altMetafactory", f"{_TYPE}[{_OBJECT}")
RECORD_METHOD = Bootstrap(
    "runtime/ObjectMethods",
    "bootstrap",
    f"Ljava/lang/invoke/TypeDescriptor;Ljava/lang/Class;{_STRING}[{_HANDLE}",
    _OBJECT,
)
