"""Forms, each on the page /dir/page?old=1, with what a browser sends when their first button is pressed."""

from typing import NamedTuple


class Form(NamedTuple):
    name: str
    markup: str
    target: str
    body: bytes | None = None
    """It is None for a GET. The boundary of a multipart body is written as B."""
    charset: str = "utf-8"

    def is_what_was_sent(self, hit):
        boundary = hit.headers.get("content-type", "").partition("boundary=")[2].encode()
        body = hit.body.replace(boundary, b"B") if boundary else hit.body
        method = "GET" if self.body is None else "POST"
        return (hit.method, hit.target, body) == (method, self.target, self.body or b"")


def post(name, fields, body, attributes="", charset="utf-8"):
    return Form(
        name,
        f"<form method=POST action=/go {attributes}>{fields}<button></button></form>",
        "/go",
        body,
        charset,
    )


FORMS = [
    Form(
        "get",
        '<form action="find?x=1#top"><input name=q value="a b*~é"><button></button></form>',
        "/dir/find?q=a+b*%7E%C3%A9",
    ),
    Form(
        "no action", "<base href=/other/><form method=post><input type=submit></form>", "/dir/page?old=1", b""
    ),
    Form(
        "base", "<base href=/other/><form action=go><input type=submit name=s></form>", "/other/go?s=Submit"
    ),
    Form(
        "a button that overrules its form",
        "<form action=/a><button type=button name=n></button><button name=b formaction=/b formmethod=post>"
        "</button><button name=c></button></form>",
        "/b",
        b"b=",
    ),
    Form("image", "<form action=/go><input type=image name=map></form>", "/go?map.x=0&map.y=0"),
    Form(
        "between rows",
        "<table><form action=/go><tr><td><input name=a value=1><button></button></td></tr></form>"
        "<form><tr><td><input name=b></td></tr></form></table><input name=c>",
        "/go?a=1",
    ),
    Form(
        "cut by a cell",
        "<table><tr><td><form action=/go><input type=hidden name=t value=1></td><td><input name=q value=2>"
        "<button></button></form><input name=c></td></tr></table>",
        "/go?t=1&q=2",
    ),
    Form(
        "cut by a div",
        "<div><form action=/go></div><input name=t value=1><form action=/no><button></button></form>"
        "<input name=c>",
        "/go?t=1",
    ),
    Form(
        "the form attribute",
        "<input form=f name=a value=1><form id=f action=/go><input form=g name=b><button></button></form>",
        "/go?a=1",
    ),
    post(
        "boxes",
        "<input type=checkbox name=a checked><input type=checkbox name=b>"
        "<input type=checkbox name=c value checked>"
        "<input type=radio name=r value=1 checked><input type=radio name=r value=2 checked>",
        b"a=on&c=&r=2",
    ),
    post(
        "selects",
        "<select name=a><option disabled>0<option> one  1 </select><select name=b multiple><option>x</select>"
        "<select name=c multiple><option selected value=1><option selected value=2></select>"
        "<select name=d size=3><option>x</select>"
        "<select name=e><option selected>1<option selected>2</select>",
        b"a=one+1&c=1&c=2&e=2",
    ),
    post(
        "left out",
        "<input value=1><input name=a disabled><input type=reset name=r><template><input name=t></template>"
        "<fieldset disabled><legend><input name=l></legend><input name=b></fieldset><input name=c readonly>",
        b"l=&c=",
    ),
    post(
        "a second legend",
        "<fieldset disabled><legend><input name=a></legend><legend><input name=b></legend></fieldset>",
        b"a=",
    ),
    post(
        "a shadow tree",
        "<div><template shadowrootmode=open><input name=a></template></div><input name=b>",
        b"b=",
    ),
    post(
        "values that the type decides",
        "<input type=range name=a><input type=range name=b min=1 max=10 step=4 value=8>"
        "<input type=color name=c><input type=color name=d value=Teal><input type=number name=e value=1,5>",
        b"a=50&b=9&c=%23000000&d=%23008080&e=",
    ),
    post(
        "dirname",
        "<input name=a dirname=a.dir><p dir=rtl><textarea name=b dirname=b.dir></textarea>",
        b"a=&a.dir=ltr&b=&b.dir=rtl",
    ),
    post("lines", '<textarea name=t>\na\nb</textarea><input name=i value="c\nd">', b"t=a%0D%0Ab&i=cd"),
    post(
        "the page's charset",
        '<input name=q value="é&#x4e2d;">',
        b"q=%E9%26%2320013%3B",
        charset="windows-1252",
    ),
    post(
        "the form's charset",
        "<input name=q value=中><input type=hidden name=_charset_>",
        b"q=%D6%D0&_charset_=GBK",
        'accept-charset="unknown gb2312"',
    ),
    post("plain text", '<input name=a value="b c">', b"a=b c\r\n", "enctype=text/plain"),
    post(
        "multipart",
        "<input name='a\"b' value=é><input type=file name=f>",
        '--B\r\nContent-Disposition: form-data; name="a%22b"\r\n\r\né\r\n'
        '--B\r\nContent-Disposition: form-data; name="f"; filename=""\r\n'
        "Content-Type: application/octet-stream\r\n\r\n\r\n--B--\r\n".encode(),
        "enctype=multipart/form-data",
    ),
]
