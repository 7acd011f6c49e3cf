"""JupyterLab, with a notebook and no kernel."""

import json

from support.command import is_listening, wait_until
from support.shared import ROOT
from support.web_apps.base import Application

PYTHON = ROOT / ".venv/applications/bin/python"


class JupyterLab(Application):
    needs = (PYTHON,)

    def __init__(self, folder, cells):
        """`cells` are the kind and the source of each cell of tides.ipynb."""
        super().__init__(folder)
        self._cells = cells

    def set_up(self):
        of_code = {"outputs": [], "execution_count": None}
        cells = [
            {"cell_type": kind, "id": f"c{number}", "metadata": {}, "source": source}
            | (of_code if kind == "code" else {})
            for number, (kind, source) in enumerate(self._cells)
        ]
        notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
        (self.folder / "files").mkdir()
        (self.folder / "files/tides.ipynb").write_text(json.dumps(notebook))
        settings = self.folder / "settings/@jupyterlab"
        for name, values in {
            "notebook-extension/tracker": {"autoStartDefaultKernel": False},
            "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
        }.items():
            (settings / name).parent.mkdir(parents=True)
            (settings / f"{name}.jupyterlab-settings").write_text(json.dumps(values))
        options = (
            *("--allow-root", "--no-browser", "--ip=127.0.0.1", f"--port={self.port}"),
            *(
                "--IdentityProvider.token=",
                "--ServerApp.root_dir=files",
                "--LabApp.extension_manager=readonly",
            ),
        )
        variables = {"HOME": str(self.folder), "JUPYTERLAB_SETTINGS_DIR": str(settings.parent)}
        self.start(PYTHON, "-m", "jupyterlab", *options, **variables)
        wait_until(lambda: is_listening(self.port), 120)
