"""Who calls each method, and which calls can recurse."""

from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.world import Body, World


class CallGraph:
    def __init__(self, world: World) -> None:
        self.callers: dict[Body, list[tuple[Body, Block]]] = {body: [] for body in world.bodies.values()}
        for body in self.callers:
            for block, callee in body.calls:
                self.callers[callee].append((body, block))
        self.components = self._find_components()
        self.cycle: dict[Body, int] = {}  # For each method that can recurse, the number of its component.
        for number, component in enumerate(self.components):
            if len(component) > 1 or any(callee is component[0] for _, callee in component[0].calls):
                self.cycle |= dict.fromkeys(component, number)

    def can_recurse(self, caller: Body, callee: Body) -> bool:
        return caller in self.cycle and self.cycle[caller] == self.cycle.get(callee)

    def _find_components(self) -> list[list[Body]]:
        """List the strongly connected components, callers first (Kosaraju's algorithm)."""
        finished: list[Body] = []
        seen: set[Body] = set()
        for root in self.callers:
            path = [] if root in seen else [(root, iter(root.calls))]
            seen.add(root)
            while path:
                _, callee = next(path[-1][1], (None, None))
                if callee is None:
                    finished.append(path.pop()[0])
                elif callee not in seen:
                    seen.add(callee)
                    path.append((callee, iter(callee.calls)))
        components = []
        for root in reversed(finished):
            if root in seen:
                seen.remove(root)
                component = [root]
                for body in component:
                    for caller, _ in self.callers[body]:
                        if caller in seen:
                            seen.remove(caller)
                            component.append(caller)
                components.append(component)
        return components
