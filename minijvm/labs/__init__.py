"""Course labs: a student's few functions replace the VM's own, and are graded by how the VM then behaves.

>>> lab = labs.find_lab("card-marking")
>>> labs.start(lab, "lab1")
>>> grade = labs.Grader(lab).check("lab1")
>>> grade.passed, grade.first_failure().hint
"""

from minijvm.labs.catalogue import all_labs, find_lab
from minijvm.labs.folders import start
from minijvm.labs.grading import Grader
from minijvm.labs.model import Case, Grade, Lab, Mark
from minijvm.labs.reports import as_csv, as_gradescope, as_text

__all__ = [
    "Case",
    "Grade",
    "Grader",
    "Lab",
    "Mark",
    "all_labs",
    "as_csv",
    "as_gradescope",
    "as_text",
    "find_lab",
    "start",
]
