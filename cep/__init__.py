"""A complex event processor for SiddhiQL, the language of WSO2 CEP. It knows nothing of posts or roads."""

from .app import App, QueryResult
from .errors import AppError, EventError, LimitError, SnapshotError
from .runtime.budget import Limits

__all__ = ["App", "AppError", "EventError", "LimitError", "Limits", "QueryResult", "SnapshotError"]
