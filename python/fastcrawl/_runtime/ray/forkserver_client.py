"""Asks the nursery for a worker, or else becomes one. It is run by its path, and imports little."""

import _socket
import marshal
import posix
import sys

if __name__ == "__main__":
    door, *arguments = sys.argv[1:]
    try:
        caller = _socket.socket(_socket.AF_UNIX)
        caller.connect(door)
        caller.sendall(marshal.dumps((arguments, posix.environ)))
    except OSError:
        posix.execv(sys.executable, [sys.executable, *arguments])
