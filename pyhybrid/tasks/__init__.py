"""The kinds of target. A new one is a module with a `Task`, and a line here."""

from pyhybrid.tasks.base import Task
from pyhybrid.tasks.binary import Binary
from pyhybrid.tasks.derivatives import Forces, Stress
from pyhybrid.tasks.multiclass import Multiclass
from pyhybrid.tasks.regression import Regression

__all__ = ["TASKS", "Task"]

# A target whose kind is not set gets the first that claims its labels.
TASKS: dict[str, Task] = {
    "forces": Forces(),
    "stress": Stress(),
    "binary": Binary(),
    "multiclass": Multiclass(),
    "regression": Regression(),
}
