"""A bucket is reached with one set of AWS_* variables, whatever else the process's environment holds."""

import dataclasses
import io
import json
import os
from pathlib import Path

import pytest

from fastcrawl import UsageError
from fastcrawl._bucket import Bucket, replace_variables, variables_in_environment
from support.server import reply, tree

KEYS = {"AWS_ACCESS_KEY_ID": "head", "AWS_SECRET_ACCESS_KEY": "secret"}


@pytest.fixture(autouse=True)
def set_variables(monkeypatch):
    """Gives a function that replaces all AWS_* variables."""

    def replace(variables):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    replace({})
    return replace


def like_s3(hit):
    """It has no DeleteObjects."""
    return reply(status=501) if hit.method == "POST" else reply(etag='"1"')


def upload(variables=None):
    Bucket("s3://pages/a", variables).put("b", io.BytesIO(b"body"))


def test_another_node_uploads_as_the_head_does(serve, set_variables):
    head, node = serve(like_s3), serve(like_s3)
    options = {
        "AWS_SERVER_SIDE_ENCRYPTION": "aws:kms",
        "AWS_SSE_KMS_KEY_ID": "key-7",
        "AWS_REQUEST_PAYER": "true",
        "AWS_VIRTUAL_HOSTED_STYLE_REQUEST": "true",
    }
    set_variables(KEYS | options | {"AWS_ENDPOINT_URL": head.url})
    passed = variables_in_environment()
    of_node = {"AWS_ENDPOINT_URL_S3": node.url, "AWS_SESSION_TOKEN": "node", "AWS_SKIP_SIGNATURE": "true"}
    set_variables(of_node)
    upload(passed)
    (hit,) = head.hits
    assert (hit.target, node.hits) == ("/a/b", [])
    assert "Credential=head/" in hit.headers["authorization"] and "x-amz-security-token" not in hit.headers
    assert hit.headers["x-amz-server-side-encryption"] == "aws:kms"
    assert hit.headers["x-amz-server-side-encryption-aws-kms-key-id"] == "key-7"
    assert hit.headers["x-amz-request-payer"] == "requester"
    assert os.popen("echo $AWS_SESSION_TOKEN").read() == "node\n"


def test_a_shard_on_another_node_has_only_the_heads_variables(set_variables):
    set_variables(dict.fromkeys([*KEYS, "AWS_ENDPOINT_URL_S3", "AWS_TOKEN"], "node"))
    replace_variables(KEYS)
    assert variables_in_environment() == KEYS


def test_an_empty_variable_is_not_set(serve, set_variables):
    server = serve(like_s3)
    empty = "ENDPOINT_URL_S3 SESSION_TOKEN TOKEN REGION SKIP_SIGNATURE SERVER_SIDE_ENCRYPTION PROXY_URL"
    set_variables(KEYS | {"AWS_ENDPOINT_URL": server.url} | {f"AWS_{name}": "" for name in empty.split()})
    upload()
    (hit,) = server.hits
    assert "/us-east-1/" in hit.headers["authorization"] and "x-amz-security-token" not in hit.headers


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize(("name", "scheme"), [("http_proxy", "http"), ("ALL_PROXY", "socks5")])
def test_the_crawls_proxy_is_not_the_buckets(serve, set_variables, name, scheme, host):
    server, proxy = serve(like_s3), serve(like_s3)
    variables = KEYS | {"AWS_ENDPOINT_URL": f"http://{host}:{server.port}"}
    set_variables(variables | {name: f"{scheme}://127.0.0.1:{proxy.port}"})
    upload()
    assert (server.targets, proxy.connections) == (["/pages/a/b"], 0)
    upload(variables | {"AWS_PROXY_URL": proxy.url})
    assert proxy.targets == [f"http://{host}:{server.port}/pages/a/b"]


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://127.0.0.1:9/"}, "AUTHORIZATION_TOKEN_FILE"),
        ({"AWS_WEB_IDENTITY_TOKEN_FILE": "token"}, "only with AWS_ROLE_ARN"),
        ({"AWS_SKIP_SIGNATURE": "false"}, "needs keys"),
        ({"AWS_ACCESS_KEY_ID": "head"}, "only with AWS_SECRET_ACCESS_KEY"),
        (KEYS | {"AWS_SESSION_TOKEN": "two\nlines"}, "AWS_SESSION_TOKEN must be one line"),
        (KEYS | {"AWS_REGION": "eu central"}, "AWS_REGION must be a name"),
        (KEYS | {"AWS_ENDPOINT_URL": "http://me:12#34@127.0.0.1:9"}, "with no password"),
    ],
)
def test_variables_that_cannot_work_are_refused_before_a_client_exists(
    set_variables, monkeypatch, variables, words
):
    monkeypatch.setattr("obstore.store.S3Store", lambda *_, **__: pytest.fail("a client was made"))
    set_variables(variables)
    with pytest.raises(UsageError, match=words):
        upload()


def test_a_containers_role_gives_the_keys(serve, set_variables):
    keys = {"AccessKeyId": "role", "SecretAccessKey": "s", "Token": "t", "Expiration": "2100-01-01T00:00:00Z"}
    server, agent = serve(like_s3), serve({"/keys": reply(json.dumps(keys))})
    Path("token").write_text("of the pod")
    set_variables(
        {
            "AWS_ENDPOINT_URL": server.url,
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{agent.url}/keys",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "token",
        }
    )
    upload()
    assert agent.hits[0].headers["authorization"] == "of the pod"
    assert "Credential=role/" in server.hits[0].headers["authorization"]


def test_a_server_without_bulk_deletion_passes_the_probe(serve, set_variables):
    server = serve(like_s3)
    set_variables(KEYS | {"AWS_ENDPOINT_URL": server.url})
    Bucket("s3://pages").check(reads=False)
    assert [hit.method for hit in server.hits] == ["PUT", "DELETE"]


def test_a_crawl_through_a_proxy_uploads_directly(serve, crawl, bucket, monkeypatch):
    site = tree(3)
    proxy = serve(lambda hit: site(dataclasses.replace(hit, target=hit.target.partition(":9")[2])))
    monkeypatch.setenv("http_proxy", proxy.url)
    assert crawl("http://127.0.0.1:9/", archive=bucket.url).status().fetched == 3
    assert all(target.startswith("http://127.0.0.1:9/") for target in proxy.targets)
