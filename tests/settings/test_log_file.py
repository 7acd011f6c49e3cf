import pytest

from fastcrawl.cli.main import main


@pytest.mark.parametrize(
    ("log_file", "refusal"),
    [("crawl.log", "--log-file /ABSOLUTE/PATH"), ("/logs/crawl.log", "cannot read missing.txt")],
)
def test_submit_takes_only_an_absolute_log_file(log_file, refusal, capsys):
    """The missing seeds stop a command whose log file is accepted, before it contacts a cluster."""
    run_arguments = ["--job", "/jobs/shop", "--seeds", "missing.txt", "--log-file", log_file]
    assert main(["submit", "--address", "127.0.0.1:9", "--", *run_arguments]) == 2
    assert refusal in capsys.readouterr().err
