"""The ways a model call can fail to give a result."""

from ..state.errors import FolkmootError, OutsideFault
from ..state.stop import StopCode, StopReason


class BudgetExceededError(FolkmootError):
    """The tokens or the time for this request have run out."""

    def __init__(self, code: StopCode, message: str) -> None:
        super().__init__(message)
        self.reason = StopReason(code=code, message=message)


class InvalidResponseError(FolkmootError):
    """The model answered, but with nothing, a fragment, or the wrong shape."""


class ModelCallError(OutsideFault):
    def __init__(self, code: str, message: str, *, is_retryable: bool = False, is_free: bool = False) -> None:
        """`is_free` means that the server certainly generated nothing."""
        super().__init__(message)
        self.code, self.is_retryable, self.is_free = code, is_retryable, is_free

    @property
    def is_unreachable(self) -> bool:
        """No model on the server can be called, so no step can work around the failure."""
        return self.code == "unreachable"

    @property
    def is_server_down(self) -> bool:
        return self.code in ("unreachable", "silent")
