"""What a step's handler may import."""

from docsaga.participants.steps.errors import PermanentError, UnavailableError
from docsaga.participants.steps.results import TaskFile
from docsaga.participants.steps.task import Task

__all__ = ["PermanentError", "Task", "TaskFile", "UnavailableError"]
