"""What `page.submit` sends from a rendered page."""

from support.server import reply


def test_a_misnested_form_keeps_its_fields(serve, render):
    markup = b"<div><form action=/go><input name=id value=1></div><input name=q value=2></form><input name=x>"
    server = serve({"/": reply(markup)})

    def extract(page):
        yield page.submit()

    render(server.url, extract=extract)
    assert "/go?id=1&q=2" in [hit.target for hit in server.hits]
