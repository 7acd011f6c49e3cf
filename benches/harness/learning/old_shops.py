"""Shops in the styles of 2005 to 2010. The true values are the data from which the pages are written."""

from collections.abc import Callable, Iterable
from html import escape
from random import Random

from harness.learning.goods import amount, digits, maybe, people, person, sentences, shown, titles
from harness.learning.sites import Item, Tasks

PRODUCTS = 48
Shop = tuple[dict[str, str], Tasks]
"""The HTML by path, and the truth."""


def shop_of(products: dict[str, Item], page_of: Callable[[Item], str], frame: Callable[[str], str]) -> Shop:
    """Adds a home page and some pages that are no products, in the shop's own frame."""
    others = {f"{name}.html": frame(f"<b>{name.title()}</b><p>Call us on 555-0100.") for name in _OTHERS}
    links = "".join(f'<a href="/{path}">{path}</a><br>' for path in [*products, *others])
    pages = {path: page_of(item) for path, item in products.items()}
    truth = {path: [_without_private(item)] for path, item in products.items()}
    return {"index.html": frame(links), **others, **pages}, {"products": truth}


_OTHERS = ("about", "shipping", "returns", "contact")


def _without_private(item: Item) -> Item:
    return {name: value for name, value in item.items() if not name.startswith("_")}


def some_of(random: Random, products: dict[str, Item], most: int) -> Iterable[tuple[str, Item]]:
    return random.sample(list(products.items()), random.randint(0, most))


def books(random: Random) -> Shop:
    """Labels in bold before their values, several authors, three prices, and other books in like markup."""
    products: dict[str, Item] = {}
    for title in titles(random, PRODUCTS):
        isbn, price = digits(random, 10), amount(random, 5, 60)
        products[f"dp/{isbn}.html"] = {
            "title": title,
            "authors": people(random, random.choice((1, 1, 2, 3))),
            "price": f"${price:.2f}",
            "list_price": maybe(random, 0.6, f"${price * 1.3:.2f}"),
            "publisher": random.choice(("Quay Press", "Holm & Sons", "Meridian", "Oxbow University Press")),
            "isbn": isbn,
            "pages": maybe(random, 0.85, str(random.randrange(90, 900))),
        }

    def frame(content: str, title: str = "Books") -> str:
        banner = maybe(
            random, 0.4, "<table width=100%><tr><td><b>FREE shipping</b> over <b>$25.00</b></table>"
        )
        return f"""<html><head><title>Bookbarn: {escape(title)}: Books</title></head><body bgcolor=#FFFFFF>
        <table width=100%><tr><td><a href=/about.html>Help</a><td><b>Cart:</b> 0 items</table>{banner or ""}
        <table><tr><td valign=top width=160><font size=-1><b>Browse</b><br><a href=/>All books</a></font>
        <td valign=top>{content}</td></tr></table><center><font size=-2>&copy; 1996-2006</font></center>"""

    def page_of(book: Item) -> str:
        authors = ", ".join(
            f'<a href="/?author={escape(name)}">{escape(name)}</a>' for name in book["authors"]
        )
        row = "<tr><td class=small align=right><b>{}</b></td><td class=small>{}</td></tr>"
        prices = shown(row.format("List Price:", "<strike>{}</strike>"), book["list_price"])
        prices += row.format("Price:", f"<b><font color=#990000>{book['price']}</font></b> &amp; eligible")
        prices += shown(row.format("You Save:", "<font color=#990000>23%</font>"), book["list_price"])
        others = "".join(
            f"<li><a href=/{path}><b>{escape(other['title'])}</b></a> by "
            f"<a href=/?a>{other['authors'][0]}</a> <b><font color=#990000>{other['price']}</font></b>"
            for path, other in some_of(random, products, 4)
        )
        binding = random.choice(("Paperback", "Hardcover"))
        content = f"""{maybe(random, 0.3, "<font color=#CC6600><b>Bestseller</b></font><br>") or ""}
        <b class=sans>{escape(book["title"])}</b> ({binding})<br><font size=-1>by {authors}</font>
        <table>{prices}</table><hr><b class=h1>Customers also bought</b><ul>{others}</ul>
        <hr><b class=h1>Product Details</b><ul>{shown("<li><b>Length:</b> {} pages", book["pages"])}
        {shown("<li><b>Reading level:</b> {}", maybe(random, 0.3, "Ages 9-12"))}
        <li><b>Publisher:</b> {escape(book["publisher"])}
        (May {random.randint(1, 28)}, 200{random.randrange(7)})
        <li><b>Language:</b> English<li><b>ISBN:</b> {book["isbn"]}</ul>{sentences(random, 3)}"""
        return frame(content, book["title"])

    return shop_of(products, page_of, frame)


def cameras(random: Random) -> Shop:
    """One class for the name and the price, a sale price in other markup, and boxes with other products."""
    products: dict[str, Item] = {}
    for number in range(PRODUCTS):
        maker, price = random.choice(("Lumar", "Optix", "Kestrel", "Nova Foto")), amount(random, 80, 2400)
        products[f"product_info/{number}.html"] = {
            "name": f"{maker} {random.choice(('Zoom', 'Pro', 'Shot'))} {100 + 15 * number}",
            "model": f"{maker[:2].upper()}-{digits(random, 4)}",
            "price": f"${price:,.2f}",
            "maker": maker,
            "resolution": f"{random.randint(4, 14)}.{random.randrange(3)} megapixels",
            "zoom": maybe(random, 0.7, f"{random.choice((3, 4, 5, 10, 12))}x"),
            "image": f"images/{digits(random, 6)}.jpg",
            "_was": maybe(random, 0.3, f"${price + 50:,.2f}"),
        }

    def price_of(camera: Item) -> str:
        if camera["_was"]:
            return f'<s>{camera["_was"]}</s> <span class="productSpecialPrice">{camera["price"]}</span>'
        return camera["price"]

    def frame(content: str) -> str:
        boxes = "".join(
            f"""<tr><td><table class="infoBox"><tr><td class="infoBoxHeading">What's New?</td></tr>
            <tr><td class="boxText"><a href="/{path}"><img src="/{other["image"]}" width="100"></a><br>
            <a href="/{path}">{other["name"]}</a><br>{price_of(other)}</td></tr></table></td></tr>"""
            for path, other in some_of(random, products, 2)
        )
        return f"""<!doctype html public "-//W3C//DTD HTML 4.01 Transitional//EN"><title>Camera Corner</title>
        <table width="100%"><tr class="header"><td><img src="/images/logo.gif"></td></tr></table>
        <table width="100%"><tr><td width="125" valign="top"><table>{boxes}</table></td>
        <td width="100%" valign="top">{content}</td></tr></table>"""

    def page_of(camera: Item) -> str:
        specifications = {
            "Manufacturer": camera["maker"],
            "Colour": maybe(random, 0.5, "Silver"),
            "Resolution": camera["resolution"],
            "Optical Zoom": camera["zoom"],
            "Digital Zoom": f"{random.choice((3, 4, 5))}x",
        }
        rows = "".join(
            shown(f'<tr><td class="main"><b>{label}</b></td><td class="main">{{}}</td></tr>', value)
            for label, value in specifications.items()
        )
        notice = maybe(random, 0.25, '<tr><td class="main">Only a few left!</td></tr>')
        return frame(f"""<table width="100%"><form name="cart_quantity" method="post">{notice or ""}
        <tr><td><table width="100%"><tr><td class="pageHeading" valign="top">{camera["name"]}<br>
        <span class="smallText">[{camera["model"]}]</span></td>
        <td class="pageHeading" align="right" valign="top">{price_of(camera)}</td></tr></table></td></tr>
        <tr><td class="main"><table align="right"><tr><td class="smallText"><img src="/{camera["image"]}"
        width="100"><br>Click to enlarge</td></tr></table><p>{sentences(random, 2)}</p><table>{rows}</table>
        </td></tr></form></table>""")

    return shop_of(products, page_of, frame)


def cars(random: Random) -> Shop:
    """Capitals, tags that are never closed, and two pairs of label and value in each row, which flow."""
    products: dict[str, Item] = {}
    for _ in range(PRODUCTS):
        stock = f"U{digits(random, 5)}"
        model = random.choice(("Arden Coupe GT", "Bexley Wagon", "Corsair 4x4 LX", "Dalton Sedan SE"))
        products[f"used/{stock}.htm"] = {
            "model": f"{random.randint(1996, 2008)} {model}",
            "price": maybe(random, 0.85, f"${random.randrange(30, 300) * 100 - 5:,}"),
            "mileage": f"{random.randrange(8000, 160000):,}",
            "engine": maybe(random, 0.8, random.choice(("2.0L I4", "3.5L V6", "4.6L V8"))),
            "exterior": random.choice(("Black", "Red", "Pearl White", "Gray")),
            "fuel_economy": maybe(
                random, 0.7, f"{random.randint(14, 24)} city / {random.randint(25, 36)} hwy"
            ),
            "stock": stock,
        }

    def frame(content: str) -> str:
        sale = maybe(
            random, 0.4, "<TR><TD COLSPAN=2><FONT COLOR=red SIZE=4><B>$500 OFF THIS WEEK!</B></FONT>"
        )
        return f"""<HTML><HEAD><TITLE>Honest Hal's Used Cars</TITLE><BODY><CENTER><TABLE WIDTH=760>
        <TR><TD COLSPAN=2><FONT FACE=Arial SIZE=5><B>Honest Hal's</B></FONT>{sale or ""}
        <TR><TD WIDTH=140 BGCOLOR=#CCCCCC><FONT FACE=Arial SIZE=2><A HREF=/>Inventory</A>
        <TD>{content}</TABLE>"""

    def page_of(car: Item) -> str:
        facts = {
            "Mileage": car["mileage"],
            "Warranty": maybe(random, 0.4, "90 days"),
            "Engine": car["engine"],
            "Exterior Color": car["exterior"],
            "Interior Color": random.choice(("Black", "Gray", "Tan")),
            "MPG": car["fuel_economy"],
            "Stock #": car["stock"],
        }
        cell = "<TD><FONT FACE=Arial SIZE=2><B>{}:&nbsp;</B></FONT><TD><FONT FACE=Arial SIZE=2>{}&nbsp;"
        cells = [cell.format(label, value) for label, value in facts.items() if value]
        rows = "".join("<TR>" + "".join(cells[at : at + 2]) for at in range(0, len(cells), 2))
        price = shown("Our Price: <FONT COLOR=red><B>{}</B></FONT>", car["price"]) or "<I>Please call</I>"
        similar = "".join(
            f"<TD><FONT FACE=Arial SIZE=2><A HREF=/{path}><B>{other['model']}</B></A><BR>"
            f"{other['mileage']} miles<BR><FONT COLOR=red><B>{other['price'] or 'Call'}</B></FONT>"
            for path, other in some_of(random, products, 3)
        )
        return frame(f"""<P><FONT FACE=Arial SIZE=4><B>{car["model"]}</FONT></B>
        <P><FONT FACE=Arial SIZE=3>{price}</FONT><TABLE BORDER=0>{rows}</TABLE>
        <P><FONT FACE=Arial SIZE=4><B>Similar Vehicles</B></FONT><TABLE><TR>{similar}</TABLE>""")

    return shop_of(products, page_of, frame)


def wines(random: Random) -> Shop:
    """German, with no element around any value: labels and values share their text nodes."""
    products: dict[str, Item] = {}
    for number in range(PRODUCTS):
        grape = random.choice(("Riesling", "Spätburgunder", "Grüner Veltliner", "Müller-Thurgau"))
        products[f"artikel_{number}.html"] = {
            "name": f"{person(random).split()[1]} {grape} Nr. {number + 1}",
            "number": f"{digits(random, 3)}-{digits(random, 3)}",
            "region": random.choice(("Mosel", "Pfalz", "Wachau", "Baden, Kaiserstuhl")),
            "vintage": maybe(random, 0.8, str(random.randint(1998, 2008))),
            "alcohol": f"{random.randint(9, 14)},{random.choice('05')} % vol",
            "price": f"{amount(random, 4, 70):.2f} €".replace(".", ","),
        }

    def frame(content: str, title: str = "Start") -> str:
        path, tip = random.choice(list(products.items()))
        return f"""<html><head><meta http-equiv="Content-Type" content="text/html; charset=iso-8859-1">
        <title>Weinkeller - {title} - günstig kaufen</title></head><body><table><tr><td class="text">
        Unser Tipp:<br><a href="/{path}">{tip["name"]}</a><br>nur {tip["price"]}</td>
        <td class="text">{content}</td></tr></table></body></html>"""

    def page_of(wine: Item) -> str:
        lines = [
            maybe(random, 0.3, "Prämiert: Goldmedaille"),
            f"Art.-Nr.: {wine['number']}",
            f"Anbaugebiet: {wine['region']}{shown(' | Jahrgang: {}', wine['vintage'])} | Inhalt: 0,75 l",
            f"Alkohol:&nbsp;{wine['alcohol']}",
            maybe(random, 0.3, f"Alter Preis: {random.randint(71, 90)},00 €"),
            f"Preis: {wine['price'].replace(' ', '&nbsp;')} inkl. MwSt. "
            f"({random.randint(6, 99)},20 € / Liter)",
        ]
        text = "<br>\n".join(filter(None, lines))
        return frame(
            f"<font size=4>{wine['name']}</font><br><br>{sentences(random, 2)}<br>{text}", wine["name"]
        )

    return shop_of(products, page_of, frame)


def tools(random: Random) -> Shop:
    """Generated ids that count the rows and so shift, an id for each product, and labels above values."""
    products: dict[str, Item] = {}
    for number in range(PRODUCTS):
        kind = random.choice(('Wrench 3/8"', "Cordless Drill", "Saw Blade, 24T", "Clamp (pair)"))
        products[f"catalog/item{number}.html"] = {
            "name": f"{kind} Series {number + 10}",
            "part": f"{digits(random, 2)}K{digits(random, 3)}",
            "price": f"{amount(random, 3, 300):.2f}",
            "in_stock": str(random.randrange(40)),
            "weight": maybe(random, 0.75, f"{random.randint(1, 30)} lbs"),
            "material": random.choice(("Steel", "Aluminum", "Carbide")),
            "category": random.choice(("Hand Tools", "Power Tools", "Accessories")),
        }

    def frame(content: str) -> str:
        return f"""<html><head><title>\n\tToolshed Supply\n</title></head>
        <body><form id="aspnetForm" method="post">
        <input type="hidden" name="__VIEWSTATE" value="{digits(random, 80)}"><table id="ctl00_Layout"><tr>
        <td class="price"><a href="/">Hand Tools</a><br><a href="/">Power Tools</a><br>Cart total: 0.00</td>
        <td class="style3">{content}</td></tr></table></form></body></html>"""

    def page_of(tool: Item) -> str:
        facts = {
            "Voltage": maybe(random, 0.4, "18 V"),
            "Shipping Weight": tool["weight"],
            "Material": tool["material"],
            "Handle Material": maybe(random, 0.5, random.choice(("Steel", "Rubber"))),
        }
        present = [(label, value) for label, value in facts.items() if value]
        rows = "".join(
            f'<tr class="{"alt" if at % 2 else "row"}"><td><span id="ctl00_Specs_ctl0{at}_lblName">{label}'
            f'</span></td><td><span id="ctl00_Specs_ctl0{at}_lblValue">{value}</span></td></tr>'
            for at, (label, value) in enumerate(present)
        )
        columns = {
            "Part No.": tool["part"],
            "Pack": maybe(random, 0.3, "12"),
            "In Stock": tool["in_stock"],
            "Each (USD)": tool["price"],
        }
        heads = "".join(f'<td class="style7">{label}</td>' for label, value in columns.items() if value)
        cells = "".join(shown('<td class="style8">{}</td>', value) for value in columns.values())
        crumbs = ["Home", *filter(None, [maybe(random, 0.4, "Clearance")]), tool["category"]]
        trail = " &gt; ".join(f'<a href="/">{crumb}</a>' for crumb in crumbs)
        return frame(f"""<span class="style1">{trail}</span><div id="product_{tool["part"]}">
        <span class="style5">{escape(tool["name"])}</span><table><tr>{heads}</tr><tr>{cells}</tr></table>
        <span class="style5">Specifications</span><table>{rows}</table></div>""")

    return shop_of(products, page_of, frame)


def records(random: Random) -> Shop:
    """Images as labels, a numbered list between line breaks, and list pages with striped rows."""
    products: dict[str, Item] = {}
    for number, title in enumerate(titles(random, PRODUCTS)):
        products[f"cd/{number}.html"] = {
            "album": title,
            "artist": person(random),
            "label": maybe(random, 0.8, random.choice(("Blue Door", "Tern Records", "K7 Audio"))),
            "price": f"£{amount(random, 4, 25):.2f}",
            "tracks": titles(random, random.randint(3, 9)),
        }

    def frame(content: str) -> str:
        lists = " | ".join(f"<a href=/list{page}.html>{page + 1}</a>" for page in range(PRODUCTS // 8))
        return f"""<meta http-equiv=Content-Type content="text/html; charset=windows-1252">
        <title>Spin City</title><table width=100%><tr bgcolor=#EEEEEE><td><a href=/>Spin City</a>
        <td>Browse: {lists}<td><b>£0.00</b></table><table><tr><td>{content}</table>"""

    def page_of(disc: Item) -> str:
        facts = {"import": maybe(random, 0.3, "Japan"), "label": disc["label"], "price": disc["price"]}
        rows = "".join(
            shown(f"<tr><td><img src=/gfx/{name}.gif alt={name.title()}><td><font size=2>{{}}</font>", value)
            for name, value in facts.items()
        )
        tracks = "".join(
            f"{at}. <i>{escape(track)}</i> ({random.randint(2, 7)}:{random.randint(10, 59)})<br>"
            for at, track in enumerate(disc["tracks"], 1)
        )
        return frame(f"""<h2>{escape(disc["artist"])} - {escape(disc["album"])}</h2><table>{rows}</table>
        <p><u>Tracks</u><br>{tracks}<p><u>Review</u><br><i>{sentences(random, 1)}</i>""")

    pages, tasks = shop_of(products, page_of, frame)
    tasks["list"] = {}
    for page in range(PRODUCTS // 8):
        discs = list(products.items())[8 * page : 8 * page + 8]
        rows = "".join(
            f"<tr bgcolor={'#EEEEEE' if at % 2 else '#FFFFFF'}><td>{maybe(random, 0.3, '<b>NEW</b> ') or ''}"
            f"<a href=/{path}>{escape(disc['album'])}</a><td>{escape(disc['artist'])}"
            f"<td><b>{disc['price']}</b>"
            for at, (path, disc) in enumerate(discs)
        )
        pages[f"list{page}.html"] = frame(
            f"<table><tr bgcolor=#999999><td><b>Title</b><td><b>Artist</b><td><b>Price</b>{rows}"
            "<tr><td colspan=3>All prices include VAT</table>"
        )
        tasks["list"][f"list{page}.html"] = [
            {"album": disc["album"], "artist": disc["artist"], "price": disc["price"], "link": path}
            for path, disc in discs
        ]
    return pages, tasks


SHOPS = (books, cameras, cars, wines, tools, records)
