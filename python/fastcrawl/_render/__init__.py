"""The render stage. Only `browser` and `tab` import Playwright, and only once a page needs it."""
