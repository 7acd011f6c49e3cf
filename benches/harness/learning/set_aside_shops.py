"""Two more shops of that time, which were kept back while `learn` was written. Do not tune on them."""

from html import escape
from random import Random

from harness.learning.goods import amount, digits, maybe, people, sentences, shown, titles
from harness.learning.old_shops import PRODUCTS, Shop, shop_of, some_of
from harness.learning.sites import Item


def films(random: Random) -> Shop:
    """French, with a space before each colon, two lists of people, and a price in two elements."""
    products: dict[str, Item] = {}
    for title in titles(random, PRODUCTS):
        products[f"fiche-{digits(random, 6)}.html"] = {
            "title": title,
            "director": people(random, 1)[0],
            "actors": people(random, random.randint(1, 4)),
            "minutes": maybe(random, 0.8, str(random.randint(70, 190))),
            "year": str(random.randint(1960, 2008)),
            "price": f"{amount(random, 5, 40):.2f} €".replace(".", ","),
            "ean": maybe(random, 0.7, digits(random, 13)),
        }

    def frame(content: str) -> str:
        best = "".join(
            f'<tr><td class="t2"><a href="/{path}" class="lien">{escape(film["title"])}</a><br>'
            f'<span class="rouge">{film["price"]}</span></td></tr>'
            for path, film in some_of(random, products, 3)
        )
        return f"""<html><head><meta http-equiv="content-type" content="text/html;charset=windows-1252">
        <title>DVD pas cher</title></head><body><table><tr><td><table><tr>
        <td class="t1">Meilleures ventes</td>
        </tr>{best}</table></td><td><div align="left">{content}</td></tr></table></body>"""

    def linked(names: list[str]) -> str:
        return " / ".join(f'<a href="/" class="lien">{escape(name)}</a>' for name in names)

    def page_of(film: Item) -> str:
        euros, cents = film["price"].split(",")
        lines = [
            shown("<u>Titre original</u> : {}", maybe(random, 0.4, "The Other Name")),
            f"<u>Réalisateur</u> : {linked([film['director']])}",
            f"<u>Avec</u> : {linked(film['actors'])}",
            shown("<u>Musique</u> : {}", maybe(random, 0.5, linked(people(random, 1)))),
            shown("<u>Durée</u> : {} min", film["minutes"]),
            shown("<u>EAN</u> : {}", film["ean"]),
        ]
        was = maybe(random, 0.4, '<span class="rouge"><strike>49,99 €</strike></span><br>') or ""
        return frame(f"""<table><tr><td class="t1" colspan="2">{escape(film["title"])} <i>({film["year"]})</i>
        </td></tr><tr><td class="t2">{"<br>".join(filter(None, lines))}</td>
        <td class="t2">{was}<span class="rouge"><big>{euros}</big>,{cents}</span><br>
        Livraison : 2,90 €</td></tr>
        <tr><td class="t2" colspan="2">{sentences(random, 3)}</td></tr></table>""")

    return shop_of(products, page_of, frame)


def bicycles(random: Random) -> Shop:
    """A hosted shop: spacer cells, a table for each fact, the regular or the sale price, and grids."""
    products: dict[str, Item] = {}
    for number in range(PRODUCTS):
        price = amount(random, 150, 3000)
        products[f"bike-{number}.html"] = {
            "name": f"{random.choice(('Ridge', 'Metro', 'Tourer', 'BMX Jr.'))} {number + 2}00",
            "code": f"BK{digits(random, 4)}",
            "regular_price": f"${price:,.2f}",
            "sale_price": maybe(random, 0.5, f"${price * 0.8:,.2f}"),
            "frame": maybe(random, 0.8, random.choice(("Aluminum 6061", "Cro-Mo steel", "Carbon"))),
            "ships": random.choice(("the same business day", "2-3 days", "1-2 weeks")),
            "sizes": sorted(random.sample(("48 cm", "52 cm", "56 cm", "60 cm"), random.randint(1, 3))),
        }

    def frame(content: str, title: str = "Home") -> str:
        coupon = maybe(random, 0.4, "<table><tr><td><font face=arial size=2><b>Coupon: SPRING</b></table>")
        return f"""<html><head><title>{title}</title></head><body><table border=0 cellspacing=0>
        <tr valign=top>
        <td><a href=/grid0.html><img src=/nav.gif></a></td><td><img src=/trans_1x1.gif width=26></td>
        <td>{coupon or ""}{content}</td></tr></table>"""

    def fact(label: str, value: object) -> str:
        cells = f"<td><font face=arial size=2><b>{label}</b></font><td width=8><td><font face=arial size=2>"
        return shown(f"<table border=0><tr>{cells}{{}}</font></table>", value)

    def menu(name: str, choices: list[str]) -> str:
        return f"{name}: <select name={name}>{''.join(f'<option>{each}' for each in choices)}</select>"

    def page_of(bike: Item) -> str:
        colours = maybe(random, 0.5, menu("Color", ["Red", "Blue"])) or ""
        sale = shown("<b><font color=#cc0000>Sale price: {}</font></b><br>", bike["sale_price"])
        content = f"""<font face=arial size=2><b>{bike["name"]}</b><br>{sentences(random, 2)}<br></font>
        {fact("Fork", maybe(random, 0.5, "Carbon"))}{fact("Frame", bike["frame"])}
        <form method=POST><font face=arial size=2><b>Availability:</b> Usually ships in {bike["ships"]}.<br>
        <br>{bike["code"]}<img src=/trans_1x1.gif
        width=10>{"Regular price: " if sale else ""}<b>{bike["regular_price"]}</b>
        {sale}{colours} {menu("Size", bike["sizes"])}<input type=submit value=Order></font></form>"""
        return frame(content, bike["name"])

    pages, tasks = shop_of(products, page_of, frame)
    tasks["list"] = {}
    for page in range(PRODUCTS // 8):
        bikes = list(products.items())[8 * page : 8 * page + 8]
        cells = [
            f"<td align=center><a href=/{path}><img src=/{bike['code']}.jpg></a><br><font face=arial size=2>"
            f"<b><a href=/{path}>{bike['name']}</a></b><br>{bike['code']}<br>"
            f"<b>{bike['regular_price']}</b></font>"
            for path, bike in bikes
        ]
        rows = "".join("<tr>" + "<td width=8>".join(cells[at : at + 3]) for at in range(0, len(cells), 3))
        pages[f"grid{page}.html"] = frame(f"<table>{rows}</table><a href=/grid{page + 1}.html>Next</a>")
        tasks["list"][f"grid{page}.html"] = [
            {"name": bike["name"], "code": bike["code"], "price": bike["regular_price"], "link": path}
            for path, bike in bikes
        ]
    return pages, tasks


SET_ASIDE_SHOPS = (films, bicycles)
