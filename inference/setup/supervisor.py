"""Runs a command for as long as standard input stays open.

The pipe closes however Folkmoot ends, kill -9 included, so the private Ollama is never left behind.
"""

import contextlib
import subprocess
import sys
import threading

import psutil


def main() -> None:
    server = psutil.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)

    def stop_when_orphaned() -> None:
        sys.stdin.buffer.raw.read()  # pyright: ignore[reportAttributeAccessIssue]
        with contextlib.suppress(psutil.Error):
            for process in [*server.children(recursive=True), server]:
                with contextlib.suppress(psutil.Error):
                    process.kill()

    threading.Thread(target=stop_when_orphaned, daemon=True).start()
    sys.exit(server.wait())


if __name__ == "__main__":
    main()
