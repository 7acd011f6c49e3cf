#!/bin/sh
# Playwright can start only a program, with arguments of its own choosing. This is that program for root.
exec "$FASTCRAWL_PYTHON" -I -S "${0%/*}/launch.py" "$@"
