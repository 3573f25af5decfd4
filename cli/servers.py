"""The commands that start a server: ui, studio, mcp and serve."""

import os
import threading
import webbrowser
from argparse import Namespace

from ..api.policy import ClientPolicy, load_server_settings
from .terminal import print_stderr, require_extra, require_port


def handle_ui(args: Namespace) -> int:
    from ..servers.web.server import WebServer

    server = WebServer(args.source, args.port, args.config)
    print(server.url, flush=True)
    print_stderr("Open this address in a browser. Ctrl-C stops the app; unfinished runs can be resumed.")
    if not args.no_browser:
        threading.Thread(target=webbrowser.open, args=[server.launch_url], daemon=True).start()
    try:
        server.serve_forever()
    finally:
        # A job that is still downloading would hold up an ordinary exit.
        if not all(job.finished.is_set() for job in server.context.jobs.list_jobs()):
            os._exit(130)
    return 0


def handle_studio(args: Namespace) -> int:
    require_extra("langgraph_api", "studio")
    from ..servers.studio import CHECKPOINT_PORT, serve_studio

    settings = load_server_settings(args.config, args.root)
    require_port("127.0.0.1", args.port)
    require_port("127.0.0.1", CHECKPOINT_PORT, "LangGraph's dev server needs it: stop any other that is running.")
    url = f"https://smith.langchain.com/studio/?baseUrl=http://127.0.0.1:{args.port}"
    greeting = f"Studio: {url}\nFolders it may read: {ClientPolicy(settings).describe_roots()}"
    serve_studio(settings, args.port, not args.no_browser, lambda: print_stderr(greeting))
    return 0


def handle_mcp(args: Namespace) -> int:
    require_extra("mcp", "mcp")
    from ..servers.mcp import serve_mcp

    serve_mcp(load_server_settings(args.config, args.root))
    return 0


def handle_serve(args: Namespace) -> int:
    require_extra("aegra_api", "serve")
    from ..servers.aegra import serve_worker

    settings = load_server_settings(args.config, args.root)
    require_port(args.host, args.port)
    greeting = f"Serving on {args.host}:{args.port}\nFolders it may read: {ClientPolicy(settings).describe_roots()}"
    serve_worker(settings, args.host, args.port, lambda: print_stderr(greeting))
    return 0
