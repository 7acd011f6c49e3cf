"""Logging in, and keeping a crawl logged in. A crawl without credentials has no gate and no stage of it."""
