"""`python -m trust faults` takes minutes. This only keeps its list true to the source."""

import ast

from trust.planting import FAULTS, PROJECT


def test_each_fault_still_fits_its_file_and_leaves_valid_python():
    for fault in FAULTS:
        source = (PROJECT / "minijvm" / fault.file).read_text("utf-8")
        assert ast.dump(ast.parse(fault.planted_in(source))) != ast.dump(ast.parse(source)), fault.name
        assert (PROJECT / fault.pytest_arguments()[0]).is_file(), fault.name
