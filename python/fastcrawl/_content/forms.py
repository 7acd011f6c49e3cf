"""Works out what a browser sends when a form is submitted, by the HTML standard's section 4.10.22."""

import difflib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl import _core
from fastcrawl._content import form_controls
from fastcrawl._content.form_controls import BUTTONS, CHECKABLE, SUBMITTING, ancestors, name_of, type_of
from fastcrawl._model import form_encoding
from fastcrawl._model.form_encoding import Entry, Fields


class Submission(NamedTuple):
    url: str
    method: str
    body: bytes | None = None
    content_type: str | None = None


class _Control(NamedTuple):
    node: LexborNode
    source_order: int
    """It grows with the control's place in the markup."""


class Form:
    """A form, and the controls that it owns."""

    def __init__(self, node: LexborNode, controls: Sequence[_Control]) -> None:
        self._node = node
        self._owned = {each.node.mem_id for each in controls}
        self._controls = [each.node for each in controls if not form_controls.is_disabled(each.node)]
        # Checking a radio button clears the others of its name, also when that one is disabled.
        self._checked_radios = {
            name_of(each.node): each.node.mem_id
            for each in sorted(controls, key=lambda each: each.source_order)
            if type_of(each.node) == "radio" and "checked" in each.node.attrs
        }

    @classmethod
    def find(cls, tree: LexborHTMLParser, which: str | LexborNode) -> "Form":
        """The form that a selector or a node names, or that has what it names. Raises ValueError."""
        forms = {form._node.mem_id: form for form in forms_in(tree)}
        if node := tree.css_first(which) if isinstance(which, str) else which:
            owners = (form for form in forms.values() if node.mem_id in form._owned)
            holders = (forms[each.mem_id] for each in (node, *ancestors(node)) if each.mem_id in forms)
            if form := next(owners, None) or next(holders, None):
                return form
        raise ValueError(f"the page has no form {which!r}; it has {len(forms)} in all")

    @property
    def names(self) -> list[str]:
        """The names of its fields and buttons."""
        return list(dict.fromkeys(filter(None, map(name_of, self._controls))))

    @property
    def visible_names(self) -> list[str]:
        """The names of the fields that a person fills in."""
        shown = (name_of(each) for each in self._controls if type_of(each) not in ("hidden", *BUTTONS))
        return list(dict.fromkeys(filter(None, shown)))

    @property
    def password_fields(self) -> list[str]:
        return [name_of(each) for each in self._controls if type_of(each) == "password"]

    def submission(
        self, fields: Fields, button: str | bool, url: str, base_href: str | None, encoding: str
    ) -> Submission:
        """Works out the request, or raises ValueError. The last three arguments describe the form's page."""
        given = _by_name(fields)
        submitter = self._submitter(button, given)

        def setting(name: str) -> str:
            """Reads an attribute of the form, which the pressed button may overrule."""
            if submitter and f"form{name}" in submitter.attrs:
                return submitter.attrs[f"form{name}"] or ""
            return self._node.attrs.get(name) or ""

        action = _core.resolve_all(url, [setting("action").strip() or url], base_href, encoding)[0]
        if not action or setting("method").lower() == "dialog":
            raise ValueError("the form is not sent to an http(s) URL; a script probably handles it")
        labels = [*(self._node.attrs.get("accept-charset") or "").replace(",", " ").split(), encoding]
        charset = next(filter(None, map(_core.form_charset, labels)), "UTF-8")
        entries = list(self._entries(given, submitter, charset))
        if setting("method").lower() != "post":
            return Submission(f"{action.partition('?')[0]}?{form_encoding.query(entries, charset)}", "GET")
        return Submission(action, "POST", *form_encoding.body(entries, setting("enctype").lower(), charset))

    def _submitter(self, button: str | bool, given: dict[str, list[object]]) -> LexborNode | None:
        buttons = [each for each in self._controls if type_of(each) in SUBMITTING]
        if isinstance(button, str):
            if not (matching := [each for each in buttons if _matches(each, button)]):
                raise ValueError(f"the form has no button {button!r}")
            return matching[0]
        # A button that is named among the fields is the one that is pressed.
        named = [each for each in buttons if name_of(each) in given]
        exact = [each for each in named if each.attrs.get("value") in given[name_of(each)]]
        return next(iter(exact or named or buttons), None) if button else None

    def _entries(
        self, given: dict[str, list[object]], submitter: LexborNode | None, charset: str
    ) -> Iterator[Entry]:
        """Yields all entries. A given value replaces the first field with its name, or else goes last."""
        unsent = dict(given)
        for control in self._controls:
            name, kind = name_of(control), type_of(control)
            is_pressed = submitter is not None and control.mem_id == submitter.mem_id
            if kind == "image" and is_pressed:
                yield from (Entry(f"{name}.{axis}" if name else axis, "0") for axis in "xy")
            elif not name:
                continue
            elif kind == "hidden" and name.lower() == "_charset_" and name not in given:
                yield Entry(name, charset)
            else:
                if kind in BUTTONS and not is_pressed:
                    entries = []
                elif name in given:
                    entries = self._given_entries(name, unsent.pop(name, []))
                else:
                    entries = self._default_entries(control)
                yield from _with_direction(control, entries, given)
        for name, values in unsent.items():
            yield from self._given_entries(name, values)

    def _default_entries(self, control: LexborNode) -> list[Entry]:
        name, kind = name_of(control), type_of(control)
        if kind == "radio" and self._checked_radios.get(name) != control.mem_id:
            return []
        return [Entry(name, value, kind == "file") for value in form_controls.default_values(control)]

    def _given_entries(self, name: str, values: list[object]) -> list[Entry]:
        """Makes the entries for values that the user has given. True ticks a box, and False clears it."""
        own = [each for each in self._controls if name_of(each) == name]
        boxes = [each for each in own if type_of(each) in CHECKABLE]
        if boxes and len(values) == 1 and isinstance(values[0], bool):
            # Frameworks put a hidden field before a checkbox, so that a cleared box is sent too.
            hidden = [each.attrs.get("value") or "" for each in own if type_of(each) == "hidden"]
            values = [*hidden, form_controls.checked_value(boxes[0])] if values[0] else [*hidden]
        return form_encoding.entries_of({name: values})


def _by_name(fields: Fields) -> dict[str, list[object]]:
    by_name: dict[str, list[object]] = {}
    for name, value in form_encoding.pairs_of(fields):
        by_name.setdefault(name, []).extend(value if isinstance(value, list | tuple) else [value])
    return by_name


def _with_direction(control: LexborNode, entries: list[Entry], given: dict[str, list[object]]) -> list[Entry]:
    """Adds the entry that a control's `dirname` asks for, unless the user has given that field."""
    dirname = control.attrs.get("dirname") or ""
    if not form_controls.has_dirname(control) or dirname in given:
        return entries
    is_button = type_of(control) == "submit"
    if not entries and not is_button:
        return []
    text = control.attrs.get("value") or "" if is_button else entries[0].value
    direction = Entry(dirname, form_controls.direction(control, text))
    # Chromium sends a button's direction first, and even if another button is pressed.
    return [direction, *entries] if is_button else [*entries, direction]


def _matches(node: LexborNode, css: str) -> bool:
    *_, top = ancestors(node)
    return any(each.mem_id == node.mem_id for each in top.css(css))


def forms_in(tree: LexborHTMLParser) -> list[Form]:
    """A page's forms. In misnested markup only the parser knows their controls, so the core is asked."""
    nodes = tree.css(":is(form, input, select, textarea, button)")
    controls: dict[int, list[_Control]] = {node.mem_id: [] for node in nodes if node.tag == "form"}
    if not controls:
        return []
    parsed = _core.form_elements(tree.raw_html)
    indexes = _aligned([(node.tag or "", name_of(node)) for node in nodes], [each[:2] for each in parsed])
    node_ids = {index: nodes[position].mem_id for position, index in indexes.items()}
    for position, node in enumerate(nodes):
        if position in indexes:
            _, _, source_order, owner = parsed[indexes[position]]
            form = None if owner is None else node_ids.get(owner)
        else:
            source_order = len(tree.raw_html) + position
            form = next((each.mem_id for each in ancestors(node) if each.tag == "form"), None)
        if form in controls and node.tag != "form":
            controls[form].append(_Control(node, source_order))
    return [Form(node, controls[node.mem_id]) for node in nodes if node.tag == "form"]


def _aligned(in_tree: list[tuple[str, str]], in_markup: list[tuple[str, str]]) -> dict[int, int]:
    """Maps the indexes of one list of controls to the other's. An edit of the DOM makes them differ."""
    if in_tree == in_markup:
        return {index: index for index in range(len(in_tree))}
    blocks = difflib.SequenceMatcher(None, in_tree, in_markup).get_matching_blocks()
    return {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}
