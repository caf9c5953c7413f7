"""The one-line programs in `cases/`. A line that ends in `==> text` must be refused with that message."""

import subprocess
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
IMPORTS = "import java.util.*; import java.util.function.*; import java.util.stream.*;"
PARAMETERS = "boolean flag, int number, String text, Object object, List<String> list"
AROUND = {
    "statements": f"class T {{ static void test({PARAMETERS}) {{\nCASE\n}} }}",
    "members": "class T {\nCASE\n}",
    "newer_members": "class T {\nCASE\n}",
}


class Case(NamedTuple):
    group: str
    code: str
    message: str

    @property
    def source(self):
        return IMPORTS + AROUND[self.group].replace("CASE", self.code)


def read_cases(group):
    lines = (HERE / "cases" / f"{group}.txt").read_text("utf-8").splitlines()
    split = (line.partition(" ==> ") for line in lines if not line.startswith("#"))
    return [Case(group, code.strip(), message) for code, _, message in split]


def javac_errors(sources, folder, java="java"):
    """javac's first error in each source, or an empty string."""
    (folder / "in").mkdir(parents=True)
    for number, source in enumerate(sources):
        (folder / "in" / f"{number}.java").write_text(source, "utf-8")
    command = [java, "-XX:TieredStopAtLevel=1", HERE / "Verdicts.java", folder / "in", folder / "out"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    errors = dict(line.split("\t", 1) for line in output.splitlines())
    return [errors[f"{number}.java"] for number in range(len(sources))]
