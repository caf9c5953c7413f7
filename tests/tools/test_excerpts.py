"""Of a large program, `inspect` and `view` compile only what they list, and still list the right code."""

import json
import re

import pytest
from programs_support import command

import minijvm
from minijvm.jit import excerpts
from minijvm.jit.excerpts import Excerpt
from minijvm.tools.building.builder import Builder
from minijvm.tools.inspection import inspector
from minijvm.tools.inspection.machine_code import MachineCode
from minijvm.tools.inspection.selection import Selection
from minijvm.tools.inspection.stores import Stores
from minijvm.tools.options.resolving import Options, resolve
from minijvm.tools.viewer import barrier_code

MIXED = """\
public class Mixed {
    static Object[] table = new Object[9];
    Object link;
    static int add(int n) { int sum = 0; while (n > 0) sum += n-- %% 7; return sum; }
    void set(Object value) { if (add(2) > 0) link = value; }
    static long square(long n) { return n < 2 ? n : n * square(n - 1) + add(3); }
    static void shift(int n) { System.arraycopy(table, 0, table, 1, n); table[n] = "%s"; }
    public static void main(String[] args) {
        new Mixed().set(args);
        shift((int) square(args.length));
    }
}
"""


def test_an_excerpt_has_the_addresses_and_bytes_of_the_whole_program(tmp_path, monkeypatch):
    monkeypatch.setattr(excerpts, "LARGE_INSTRUCTIONS", 0)
    path = tmp_path / "Mixed.mj"
    path.write_text(MIXED % tmp_path)  # No cache has this program.
    options = Options("g1", ["-Xmx32m", "-XX:-TieredCompilation"], quiet=True)
    builder, settings = Builder.of(str(path), options), resolve(options).settings
    part = MachineCode(builder, settings, *builder.build_excerpt(settings, None, Excerpt()))
    whole = MachineCode(builder, settings, *builder.build(settings, None))
    missing = {part.name_of(each) for each in whole.java_functions() if whole.has(each) != part.has(each)}
    assert part.program.is_excerpt and {"Mixed.add", "Mixed.square"} <= missing
    listed, expected = (
        Stores(code, settings.build).inspect(Selection(None, False)) for code in (part, whole)
    )
    assert listed == expected
    calls = {each.calls for store in listed.stores for copy in store.copies for each in copy.instructions}
    assert {"copy_slots", "mark_and_enqueue"} <= calls
    assert not builder.build_excerpt(settings, None, Excerpt())[1].is_excerpt  # The cache has it all by now.


def test_one_method_of_a_huge_program_has_the_instructions_of_the_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(excerpts, "LARGE_INSTRUCTIONS", 0)
    monkeypatch.setattr(inspector, "HUGE_BYTES", 0)
    path = tmp_path / "Mixed.mj"
    path.write_text(MIXED % tmp_path)
    flags = ["-Xmx32m", "-XX:-TieredCompilation"]

    def steps():
        found = minijvm.inspect(path, vm_options=flags, method="set")
        ((copy,),) = [store.copies for store in found.stores]
        return found.has_run_addresses, [(each.step, each.text.split()[0]) for each in copy.instructions]

    with pytest.raises(minijvm.UsageError, match="no such method"):
        minijvm.inspect(path, vm_options=flags, method="get")
    part = steps()
    assert minijvm.run(path, vm_options=flags).status == 0  # Now the cache has the whole program.
    assert (part, True) == ((False, steps()[1]), steps()[0])


def test_the_page_of_a_large_program_has_the_code_of_its_busiest_lines(tmp_path):
    count = barrier_code.MOST_STORES_OF_LARGE + 20
    stores = "".join(f"        if (n == {n}) box.link = other;\n" for n in range(count))
    padding = " ".join(f"n = n * 31 + {n};" for n in range(excerpts.LARGE_INSTRUCTIONS // 6))
    path = tmp_path / "Large.mj"
    path.write_text(
        f"""public class Large {{ Object link; /* {"." * barrier_code.LARGE_BYTES} */
    static void never(Large box, Object other, int n) {{\n{stores}    }}
    static int mix(int n) {{ {padding} return n; }}
    static void often(Large box, Object other) {{ box.link = other; }}
    public static void main(String[] args) {{
        Large box = new Large();
        for (int n = 0; n < 50; n++) often(box, args);
        never(box, args, mix(0) | 1 << 20);
    }}
}}"""
    )
    page = tmp_path / "page.html"
    assert command("view", path, "--gc", "serial", "-Xmx32m", "-o", page).returncode == 0
    data = json.loads(re.search(r"<script[^>]*json[^>]*>(.*?)</script>", page.read_text(), re.S)[1])
    assert data["notes"]["store"].endswith(
        f"only the {barrier_code.MOST_STORES_OF_LARGE} busiest are listed."
    )
    listed = [line for line in data["source"] if line["code"] and not line["in_library"]]
    assert barrier_code.MOST_STORES_OF_LARGE - 20 < len(listed) <= barrier_code.MOST_STORES_OF_LARGE
    assert "void often" in listed[-1]["text"]
    assert all("card_mark.py" in str(line["code"]) for line in listed)
