"""`fastcrawl keys`: makes a key for Web Bot Auth, and the directory that publishes it."""

import shlex

from fastcrawl._display.stderr import print_message
from fastcrawl._settings.signing import DIRECTORY_PATH
from fastcrawl.cli._parser import Parser, options_in
from fastcrawl.signing import DEFAULT_KEY, DEFAULT_OUTPUT, keys

DESCRIPTION = """Makes an Ed25519 key for --sign, writes the directory of public keys that sites look up, and
prints the headers with which to serve that. A key that exists is used as it is, and never overwritten."""


def main(arguments: list[str]) -> int:
    parser = Parser("keys", "[KEY.pem ...] [--signature-agent URL] [-o FILE]", DESCRIPTION)
    parser.add_argument(
        "keys", nargs="*", metavar="KEY.pem", help=f"the private keys to publish ({DEFAULT_KEY})"
    )
    parser.add_argument(
        "-o", "--output", default=DEFAULT_OUTPUT, metavar="FILE", help=f"the directory ({DEFAULT_OUTPUT})"
    )
    parser.add_options(
        ["signature_agent"],
        "The response",
        signature_agent="the https:// site that will serve the directory; the headers are signed for it",
    )
    parsed = parser.read(arguments)
    agent = options_in(parsed).get("signature_agent")
    written = keys(*parsed.keys, signature_agent=agent, output=parsed.output)
    for path, key_id in written.key_ids.items():
        verb = "Made" if path in written.created else "Kept"
        print_message(f"{verb} the private key {path}, whose id is {key_id}")
    place = agent + DIRECTORY_PATH if agent else f"{DIRECTORY_PATH} of your HTTPS site"
    print_message(f"Serve the file {written.path}, unchanged, at {place}, with these headers:")
    for name, value in written.headers.items():
        print(f"{name}: {value}", flush=True)
    if written.expires:
        print_message(f"Their signature ends on {written.expires:%Y-%m-%d}. This command renews it.")
        options = shlex.join(["--sign", list(written.key_ids)[-1], "--signature-agent", str(agent)])
        print_message(f"To sign a crawl, add: {options}")
    else:
        print_message("Cloudflare also wants that response signed. For those headers, add --signature-agent.")
    return 0
