"""Seeded random pages with misnested forms, and what Chromium and fastcrawl would send for each form."""

import random
import re
from urllib.parse import parse_qsl

from fastcrawl._content.forms import forms_in
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.http import DOM_TYPE, HttpResponse

TAGS = [
    *["div", "div", "p", "span", "center", "ul", "li", "h1", "label", "b", "font", "a"],
    *["table", "table", "tbody", "tr", "tr", "td", "td", "td", "caption"],
    *["fieldset", "fieldset disabled", "legend", "legend", "datalist", "template", "svg"],
    *["div dir=rtl", "div dir=auto", "bdi", "div id=f1"],
]
OTHER_MARKUP = [
    *["text", "שלום", "<br>", "<!-- </form> -->", "<script>'</form><input name=x>'</script>"],
    "<noscript><input name=no_script></noscript>",
]
TEXTS = ["", "a", " a b ", "a&#10;b", "1 שלום", "é&amp;"]
NUMBERS = ["", "0", "1", "7", "10", "-3", "2.5", "0.10", ".5", "5.", "+5", " 5", "250", "any", "x"]
VALUES = {
    "number": [*NUMBERS, "1e3", "1e400"],
    "range": NUMBERS,
    "color": ["", "#A1b2C3", "#abc", "#11223344", "Teal", "rgb(1, 2, 300)", "hsl(20 50% 40%)", "abcdef"],
    "date": ["2024-02-29", "2023-02-29", "12024-01-01", "0000-01-01", "1/2/2024", "2024-1-2"],
    "month": ["2024-02", "2024-13", "2024-02-01"],
    "week": ["2020-W53", "2021-W53", "2021-w01"],
    "time": ["09:30", "9:30", "24:00", "09:30:00", "09:30:05.250"],
    "datetime-local": [
        f"2024-02-29{time}"
        for time in ("", "T09:30", " 09:30:00", "T09:30:00.000", "T09:30:10.0", "T09:30:00.250", "T09:30Z")
    ],
    "email": [" a@b.example ", "a@b.example , c@d.example", "a@bücher.example", "é@bücher.example"],
    "url": [" http://a.example/ ", "a&#10;b"],
}
TYPES = [
    *VALUES,
    *["text", "hidden", "hidden", "HIDDEN", "password", "search", "tel", "select", "file", "range"],
    *["checkbox", "radio", "radio", "submit", "image", "reset", "button"],
]

_IN_CHROMIUM = """pages => {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.sandbox = "allow-same-origin";
  frame.srcdoc = "";
  return new Promise((resolve) => (frame.onload = resolve)).then(() => pages.map((markup) => {
    const page = frame.contentDocument;
    page.open();
    page.write(markup);
    page.close();
    const buttons = [...page.querySelectorAll("button:enabled, input:enabled")]
      .filter((each) => ["submit", "image"].includes(each.type) && !each.matches("select > button"));
    return [...page.querySelectorAll("form")].map((form) => {
      if (!form.elements) return [];
      const entries = new FormData(form, buttons.find((each) => each.form === form));
      return [...entries].map(([name, value]) => [name, value.name ?? value]);
    });
  }));
}"""


def random_page(seed):
    generator = random.Random(seed)
    parts = [generator.choice(["", "<!DOCTYPE html>"])]
    open_tags = []
    for number in range(generator.randint(10, 45)):
        draw = generator.random()
        if number == 3 or draw < 0.06:
            parts.append(f"<form id=f{generator.randrange(3)}>")
        elif draw < 0.1:
            parts.append("</form>")
        elif draw < 0.38:
            tag = generator.choice(TAGS)
            open_tags.append(tag.split()[0])
            parts.append(f"<{tag}>")
        elif draw < 0.56 and open_tags:
            index = generator.choice([-1, generator.randrange(len(open_tags))])
            parts.append(f"</{open_tags.pop(index)}>")
        elif draw < 0.62:
            parts.append(generator.choice(OTHER_MARKUP))
        else:
            parts.append(_random_control(generator, f"n{number}"))
    return "".join(parts)


def _random_control(generator, name):
    def maybe(chance, *attributes):
        return f" {generator.choice(attributes)}" if generator.random() < chance else ""

    def maybe_one_of(chance, attribute, values):
        return maybe(chance, *(f'{attribute}="{value}"' for value in values))

    tag = generator.choice(["input"] * 6 + ["select", "textarea", "button"])
    kind = generator.choice(TYPES)
    attributes = maybe(0.95, "name=group" if (tag, kind) == ("input", "radio") else f"name={name}")
    attributes += maybe(0.08, "disabled") + maybe(0.08, "form=f0", "form=f1", "form")
    attributes += maybe(0.2, f"dirname={name}.dir") + maybe(0.2, "dir=auto", "dir=rtl", "dir=LTR", "dir=x")
    attributes += maybe(0.2, "multiple") + maybe_one_of(0.7, "value", VALUES.get(kind, TEXTS))
    if tag == "textarea":
        return f"<textarea{attributes}>{generator.choice([*TEXTS, '</form>'])}</textarea>"
    if tag == "button":
        attributes += maybe(0.4, "type=submit", "type=button", "type=reset", "type=x")
        return f"<button{attributes}{maybe(0.3, 'commandfor=f1', 'command=close')}>go</button>"
    if tag == "select":
        options = ""
        for number in range(generator.randrange(4)):
            options += maybe(0.3, "<optgroup>", "<optgroup disabled>", "</optgroup>", "<hr>", "<div>")
            state = maybe(0.3, "selected") + maybe(0.2, "disabled") + maybe(0.5, f"value={number}")
            options += f"<option{state}>{generator.choice(TEXTS)}"
        return f"<select{attributes}{maybe_one_of(0.3, 'size', NUMBERS)}>{options}</select>"
    if kind == "range":
        attributes += "".join(maybe_one_of(0.5, limit, NUMBERS) for limit in ("min", "max", "step"))
    return f"<input type={kind}{attributes}{maybe(0.6, 'checked')}>"


def sent_by_chromium(tab, pages):
    """For each page, the entries of each form when its first button is pressed. No script of a page runs."""
    return [
        [[(name, re.sub("\r?\n", "\r\n", value)) for name, value in entries] for entries in forms]
        for forms in tab.evaluate(_IN_CHROMIUM, pages)
    ]


def sent_by_fastcrawl(page):
    body = Body("http://a.test/", HttpResponse(200, {"content-type": [DOM_TYPE]}, page.encode()))
    forms = forms_in(body.document.tree)
    urls = [form.submission((), True, "http://a.example/", None, "utf-8").url for form in forms]
    return [parse_qsl(url.partition("?")[2], keep_blank_values=True) for url in urls]
