"""Asks the fork server for a Ray worker, or becomes one itself if the server is gone.

It runs as a script without `site`, and imports only built-in modules, so that it starts in milliseconds.
"""

import _socket
import marshal
import posix
import sys

if __name__ == "__main__":
    socket_path, *arguments = sys.argv[1:]
    try:
        client = _socket.socket(_socket.AF_UNIX)
        client.connect(socket_path)
        client.sendall(marshal.dumps((arguments, posix.environ)))
    except OSError:
        posix.execv(sys.executable, [sys.executable, *arguments])
