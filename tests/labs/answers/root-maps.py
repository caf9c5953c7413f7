"""The two equations of the handout, with a table of what each instruction reads and writes."""

from minijvm.jit.passes.bytecode import Method


def live_locals(method: Method) -> list[set[int]]:
    code = method.instructions
    reads = [{each.local} if each.op == "aload" else set() for each in code]
    writes = [{each.local} if each.op == "astore" else set() for each in code]
    live = [set() for _ in code]
    earlier = None
    while live != earlier:
        earlier = [set(each) for each in live]
        for i in range(len(code) - 1, -1, -1):
            following = [live[j] for j in code[i].successors + code[i].handlers]
            after = set().union(*following)
            live[i] = (after - writes[i]) | reads[i]
    return live
