"""A site with the shape of the one in Scrapy's tutorial: pages of quotes, their authors, and a login."""

from urllib.parse import parse_qsl

from support.server import redirect, reply

PAGES, AUTHORS = 5, 7
_FORM = (
    "<form action=/login method=post><input type=hidden name=csrf_token value=t0k3n><input name=username>"
    "<input type=password name=password><input type=submit value=Login></form>"
)


def route(hit):
    cookie = hit.headers.get("cookie")
    if hit.target == "/login" and hit.method == "GET":
        return reply(_FORM, set_cookie="session=anonymous; Path=/")
    if hit.target == "/login":
        expected = {"csrf_token": "t0k3n", "username": "ada", "password": "secret"}
        is_right = cookie == "session=anonymous" and dict(parse_qsl(hit.body.decode())) == expected
        return redirect("/", set_cookie="session=ada; Path=/") if is_right else reply(_FORM)
    if hit.target.startswith("/author/"):
        number = hit.target.rpartition("/")[2]
        return reply(
            f"<h3 class=author-title> Author {number} </h3><span class=author-born-date>190{number}</span>"
        )
    if hit.target == "/" or hit.target.startswith("/page/"):
        return _listing(int(hit.target.removeprefix("/page").strip("/") or 1), cookie == "session=ada")
    return reply(status=404)


def _listing(page, is_member):
    markup = "<meta charset=utf-8><a href=/logout>Logout</a>" if is_member else "<meta charset=utf-8>"
    for number in range(10 * page - 10, 10 * page):
        author = number % AUTHORS
        markup += (
            f"<div class=quote><span class=text>“Quote {number}”</span>"
            f"<small class=author>Author {author}</small>"
            f"<a href=/author/{author}>(about)</a>"
            + (f"<a class=source href=/source/{number}>(source)</a>" if is_member else "")
            + "".join(f"<a class=tag href=/tag/{tag}>tag{tag}</a>" for tag in range(number % 3))
            + "</div>"
        )
    return reply(markup + (f"<li class=next><a href=/page/{page + 1}/>Next</a>" if page < PAGES else ""))
