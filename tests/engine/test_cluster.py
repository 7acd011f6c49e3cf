import contextlib
import io
import json
import secrets
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import kubernetes_validate
import pytest
import requests
import yaml

from fastcrawl import FastcrawlError, Job
from fastcrawl._engine.submit import boot, bundle
from fastcrawl._engine.submit.jobs_api import JobsClient
from support.cluster import Cluster, free_port
from support.command import export, fastcrawl, press_ctrl_z, wait_until
from support.politeness import offences
from support.server import links, redirect, reply, tree
from support.shared import ROOT

pytestmark = pytest.mark.xdist_group("one cluster")

EXTRACTOR = """
import ray
from helper import FIELD
def node(page):
    return {FIELD: ray.get_runtime_context().get_node_id()}
"""


@pytest.fixture(scope="module")
def cluster(minio):
    with contextlib.closing(Cluster(**minio.variables)) as cluster:
        cluster.workers = [cluster.add_node(), cluster.add_node()]
        yield cluster


def nodes_of(job):
    return (
        {record.data["node"] for record in Job(job).records()}
        if Path(job, "pages.sqlite").exists()
        else set()
    )


@pytest.mark.timeout(400)
def test_a_submitted_crawl_outlives_a_node_and_uses_a_new_one(cluster, serve, start, tmp_path):
    def route(hit):
        """Each site goes on until three nodes have worked, and Ray has noticed the dead one."""
        if hit.target == "/robots.txt":
            return reply(status=404)
        number, host = int(hit.target[1:] or 0), hit.headers["host"]
        sizes[host] = max(sizes.get(host, 0), 0 if enough else number + 8)
        children = range(number + 1, min(number + 8, sizes[host]) + 1)
        return reply("".join(f"<a href=/{child}></a>" for child in children))

    enough, sizes, job = False, {}, tmp_path / "job"
    server = serve(route, hosts=12)
    Path("seeds.txt").write_text("\n".join(server.urls))
    Path("helper.py").write_text("FIELD = 'node'")
    Path("e.py").write_text(EXTRACTOR)
    Path("fastcrawl.toml").write_text("rate = 3\ntimeout = 5\nlimiters = 1\nextract = 'e.py:node'")
    run = start(
        "submit",
        "--address",
        cluster.url,
        "--",
        "--seeds",
        "seeds.txt",
        "--trust",
        "--job",
        job,
        env=cluster.environment,
    )
    wait_until(lambda: len(nodes_of(job)) == 2 or run.process.poll(), 100)
    cluster.kill(cluster.workers.pop())
    cluster.workers.append(cluster.add_node())
    wait_until(lambda: len(nodes_of(job)) == 3 or run.process.poll(), 100)
    wait_until(lambda: "is lost" in run.errors() or run.process.poll(), 100)
    enough = True
    log = run.finish()
    assert all(words in log for words in ("is lost", "has joined", "Finished")), log
    stored = sorted(record.url for record in Job(job).records() if record.status == 200)
    assert stored == sorted(
        f"http://{domain}/{number or ''}" for domain, size in sizes.items() for number in range(size + 1)
    )
    assert (len(sizes), offences(server.hits, rate=3, burst=5, connections=2, jitter=0.05)) == (12, {})


@pytest.mark.timeout(400)
def test_two_jobs_share_it_and_one_is_stopped_and_resumed(cluster, serve, tmp_path):
    def submit(*arguments, status=0):
        return fastcrawl(
            "submit", "--address", cluster.url, *arguments, status=status, env=cluster.environment
        )

    long, short = serve(tree(400)), serve(tree(5))
    id = submit("--no-wait", "--", long.url, "--job", tmp_path / "long").stdout.strip()
    wait_until(lambda: long.pages, 60)
    fastcrawl("run", short.url, "--address", cluster.address, env=cluster.environment)
    assert (len(short.pages), submit("--status", id).stdout.startswith(f"{id}: running\nCrawling")) == (
        5,
        True,
    )
    assert "Interrupted and saved" in submit("--stop", id).stderr
    submit("--", "--job", tmp_path / "long", "--rate", "inf")
    assert (Job("long").status().fetched, long.repeats()) == (400, 0)
    assert "is new to it" in submit("--", "http://127.0.0.2:9/", "--job", tmp_path / "long", status=2).stderr


@pytest.mark.timeout(400)
def test_one_submit_runs_all_shards_with_a_bucket(cluster, serve, bucket, redis, tmp_path):
    server = serve(lambda hit: links(*server.urls), hosts=6)
    options = "--job", tmp_path / "job", "--scope", "any", "--redis", redis.url, "--archive", bucket.url
    Path("seeds.txt").write_text(server.url)
    options += "--allow-address", "127.0.0.0/8"
    submit = "submit", "--address", cluster.url, "--shards"
    log = fastcrawl(
        *submit, 2, "--", "--seeds=seeds.txt", *options, "--limiters", 1, env=cluster.environment
    ).stderr
    assert all(f"[{number}/2] Finished" in log for number in (1, 2)), log
    assert (len(export("job")), server.repeats(), list(Path("job").glob("*/warc"))) == (6, 0, [])
    assert fastcrawl("verify", "job/shard-1-of-2").stdout.startswith("Sound")
    assert (
        "give --shards 2" in fastcrawl(*submit, 3, "--", *options, status=2, env=cluster.environment).stderr
    )


def test_a_node_without_fastcrawl_is_left_out_and_ctrl_z_pauses_the_others(cluster, serve, start, tmp_path):
    Path("bare").mkdir()
    Path("bare/sitecustomize.py").write_text("import sys; sys.modules['fastcrawl'] = None")
    node = cluster.add_node(PYTHONPATH=str(tmp_path / "bare"))
    try:
        options = "--address", cluster.address, "--transport", "native"
        server = serve(tree(10**6))
        run = start("run", server.url, *options, env=cluster.environment)
        wait_until(lambda: "goes on without it" in run.errors() and Job("crawl").status().fetched)
        press_ctrl_z(run.process, server)
        paused_at = len(server.hits)
        run.process.send_signal(signal.SIGCONT)
        wait_until(lambda: len(server.hits) > paused_at)
        run.process.terminate()
        assert "could not start: No module named 'fastcrawl" in run.finish(143)
    finally:
        cluster.kill(node)


@pytest.mark.timeout(400)
def test_a_crawl_that_falls_short_exits_with_3_and_leaves_no_secret_on_the_cluster(cluster, serve, tmp_path):
    server, proxy = serve({"/": links("/a"), "/a": reply(status=501)}), serve({})
    secret = secrets.token_hex(8)
    Path("cookies.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tuser\t{secret}\n")
    Path("netrc").write_text("default login me password mine")
    environment = cluster.environment | {"http_proxy": proxy.url, "NETRC": str(tmp_path / "netrc")}
    options = "--job", tmp_path / "job", "--cookies", "cookies.txt", "--header", f"X-Key: {secret}"
    submit = "submit", "--address", cluster.url
    id = fastcrawl(*submit, "--no-wait", "--", server.url, *options, env=environment).stdout.strip()
    wait_until(lambda: server.pages, 200)

    def ask(path):
        token = {"Authorization": f"Bearer {cluster.environment['RAY_AUTH_TOKEN']}"}
        return requests.get(f"{cluster.url}/api/{path}", headers=token, timeout=60)

    assert ask(f"packages/gcs/{id}-manifest.zip").status_code == 404
    fastcrawl(*submit, "--follow", id, status=3, env=environment)
    assert (server.hits[-1].headers["x-key"], server.hits[-1].headers["cookie"]) == (secret, f"user={secret}")
    assert proxy.hits == []
    assert secret not in ask("jobs/").text
    found = subprocess.run(["grep", "-rl", secret, cluster.environment["HOME"]], capture_output=True)
    assert found.stdout == b""


def test_a_job_that_is_refused_leaves_no_secret_and_a_redirect_is_not_followed(serve):
    def route(hit):
        if hit.method == "POST":
            return redirect(f"{elsewhere.url}/", 307)
        return reply('{"ray_version": "2.61.0"}')

    server, elsewhere = serve(route), serve({})
    with pytest.raises(FastcrawlError, match="redirects to"):
        JobsClient(server.url).submit(bundle.Packages(b"code", b"secret"), "job")
    stored = {hit.target: hit.body for hit in server.hits if hit.method == "PUT"}
    assert (list(stored.values()), elsewhere.hits) == ([b"code", b""], [])


def test_the_token_is_needed(cluster):
    without = {name: value for name, value in cluster.environment.items() if "AUTH" not in name}
    for environment, words in (
        (without, "wants a token"),
        (without | {"RAY_AUTH_TOKEN": "x"}, "refuses the token"),
    ):
        assert (
            words
            in fastcrawl(
                "submit", "--address", cluster.url, "--status", "x", status=1, env=environment
            ).stderr
        )
    joining = fastcrawl("run", "http://127.0.0.1:9/", "--address", cluster.address, status=1, env=without)
    assert "wants its token" in joining.stderr


def test_the_token_is_read_from_the_home_folder(cluster, tmp_path):
    (tmp_path / ".ray").mkdir()
    (tmp_path / ".ray" / "auth_token").write_text(cluster.environment["RAY_AUTH_TOKEN"] + "\n")
    environment = {name: value for name, value in cluster.environment.items() if "AUTH" not in name}
    environment["HOME"] = str(tmp_path)
    command = "submit", "--address", cluster.url, "--status", "x"
    assert "has no job x" in fastcrawl(*command, status=1, env=environment).stderr
    environment["RAY_AUTH_MODE"] = "disabled"
    assert "wants a token" in fastcrawl(*command, status=1, env=environment).stderr


def test_a_token_is_no_obstacle_where_authentication_is_off(serve, monkeypatch):
    def route(hit):
        return reply(status=401) if "authorization" in hit.headers else reply('{"status": "RUNNING"}')

    monkeypatch.setenv("RAY_AUTH_TOKEN", "of another cluster")
    assert JobsClient(serve(route).url).state("x").name == "running"


def test_the_example_for_ray_up_fits_rays_schema():
    # It gets a process of its own, because Ray reads its settings when it is first imported.
    code = "import sys, yaml; from ray.autoscaler._private import util; "
    code += "util.validate_config(util.prepare_config(yaml.safe_load(sys.stdin)))"
    example = (ROOT / "examples" / "cluster" / "ray-up.yaml").read_text()
    done = subprocess.run([sys.executable, "-c", code], input=example, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_the_volume_and_the_pods_of_the_rayjob_fit_the_schemas_of_kubernetes():
    claim, job = yaml.safe_load_all((ROOT / "examples" / "cluster" / "rayjob.yaml").read_text())
    cluster = job["spec"]["rayClusterSpec"]
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "node"}, **group["template"]}
        for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])
    ]
    for resource in (claim, *pods):
        assert kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)


def test_what_cannot_work_is_named(serve):
    closed = f"127.0.0.1:{free_port()}"
    old = serve({"/api/version": reply('{"ray_version": "2.9.0"}')})
    for arguments, status, words in [
        (f"submit --address {closed} -- --job /x", 1, "connection refused"),
        (f"submit --address {old.url} -- --job /x", 1, "runs Ray 2.9.0"),
        (f"submit --address {old.url}/else -- --job /x", 1, "is not Ray's API server"),
        (f"submit --address {closed} -- --job x", 2, "ABSOLUTE"),
        (f"submit --address {closed} -- --job /x --seeds none.txt", 2, "cannot read none.txt"),
        (f"run {old.url} --address {closed}", 1, "cannot reach a Ray cluster"),
        (f"run {old.url} --address http://{closed}", 2, "fastcrawl submit"),
    ]:
        assert words in fastcrawl(*arguments.split(), status=status).stderr


@pytest.mark.parametrize("other", [{"Python": "3.3"}, {"platform": "darwin arm64"}])
def test_the_bundle_is_whole_and_names_a_mismatch(other):
    zipfile.ZipFile(io.BytesIO(bundle.pack({}).bundle)).extractall()
    Path(boot.PLATFORM).write_text(json.dumps(boot.describe() | other))
    alone = [sys.executable, "-S", "-E"]
    subprocess.run(
        [*alone, "-c", "import fastcrawl.api, fastcrawl._engine.wiring, fastcrawl._fetcher.shared_seen"],
        check=True,
    )
    done = subprocess.run([*alone, "fastcrawl_boot.py", "gcs://manifest.zip"], capture_output=True, text=True)
    ((name, value),) = other.items()
    assert (done.returncode, f"cluster's {name} is" in done.stderr, f"built for {value}" in done.stderr) == (
        1,
        True,
        True,
    )
