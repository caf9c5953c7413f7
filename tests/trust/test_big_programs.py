"""Shapes of program on which a compiler's recursion or time can grow too fast."""

from jit_support import emit, function


def test_a_tall_lattice_of_interfaces_is_walked_once():
    levels = "".join(
        f"interface A{n + 1} extends A{n}, B{n} {{}} interface B{n + 1} extends A{n}, B{n} {{}}"
        for n in range(40)
    )
    unit = emit(f"""
        interface A0 {{ Object FIRST = new Object(); default void run() {{}} }} interface B0 {{}} {levels}
        public class Main implements A40 {{
            public static void main(String[] args) {{ new Main().run(); }}
        }}""")
    assert [cls.name for cls in unit.world.main_class.initialised_first] == ["A0"]


def test_a_long_chain_of_objects_that_never_escape():
    unit = emit(f"""
        public class Main {{
            Main next;
            Main(Main next) {{ this.next = next; }}
            static int chain(int n) {{
                Main head = null;
                {"head = new Main(head);" * 350}
                if (n > 5) n++;
                return head.next == null ? 0 : n;
            }}
            public static void main(String[] args) {{ for (int i = 0; i < 1000; i++) chain(i); }}
        }}""")
    assert "ret i32" in function(unit, "chain")
