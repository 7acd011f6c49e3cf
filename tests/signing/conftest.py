from pathlib import Path

import pytest

from support.signatures import AGENT, KEY_PEM


@pytest.fixture
def signed(tmp_path):
    """The options that sign with the test key, which is in key.pem."""
    Path(tmp_path, "key.pem").write_text(KEY_PEM)
    return {"sign": "key.pem", "signature_agent": AGENT}
