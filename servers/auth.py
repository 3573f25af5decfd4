"""Who may talk to `folkmoot serve`. Aegra then shows each user only their own threads."""

import hmac
import re
from collections.abc import Awaitable, Callable
from typing import Any

from langgraph_sdk import Auth
from starlette.requests import Request
from starlette.responses import JSONResponse

from ..api.policy import LOOPBACK, STUDIO
from . import served_graph

auth = Auth()


@auth.authenticate
async def _authenticate_user(headers: dict[Any, Any]) -> Auth.types.MinimalUserDict:
    key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
    for name, user_key in (
        served_graph.worker_config.settings.server.users if served_graph.worker_config else {}
    ).items():
        if hmac.compare_digest(key.encode(), user_key.encode()):
            return {"identity": name}
    raise Auth.exceptions.HTTPException(401, "Send your key in the x-api-key header.")


async def require_loopback_origin(request: Request, proceed: Callable[[Request], Awaitable[Any]]) -> Any:
    """With no keys, a web page could otherwise start runs, or read them by pointing its own name at loopback."""
    origin = request.headers.get("origin", STUDIO)
    is_loopback_host = re.fullmatch(LOOPBACK, f"http://{request.headers.get('host')}")
    if is_loopback_host and (origin == STUDIO or re.fullmatch(LOOPBACK, origin)):
        return await proceed(request)
    return JSONResponse({"message": "Without server.users, this server answers only its own machine."}, 403)
