"""Random names, prices and texts for the entries of the sites."""

from random import Random

_FIRST_NAMES = "Anna Bruno Chloé David Elif Farid Greta Hugo Ines Jonas Kirsten Liam Marta Noël Olga"
_LAST_NAMES = "Abbott Brandt O'Neill Dufresne Eriksen Fontaine García Holm Ito Jansen Kowalski Müller"
_ADJECTIVES = "Silent Northern Hidden Last Golden Winter Broken Distant Little Painted Restless Salt"
_NOUNS = "Harbour Orchard Lantern Voyage Garden Letter Island Bridge Compass Meadow Tower River"
_TITLES = ("The {} {}", "{} {}", "A {} {}: Stories", "{} {} & Other Tales", "Nobody's {} {}", "{} {}, Part 2")
_WORDS = "sturdy light finish brass daily careful design classic travel quiet simple makes lasts with for and"


def person(random: Random) -> str:
    return f"{random.choice(_FIRST_NAMES.split())} {random.choice(_LAST_NAMES.split())}"


def people(random: Random, count: int) -> list[str]:
    return list(dict.fromkeys(person(random) for _ in range(count)))


def titles(random: Random, count: int) -> list[str]:
    """Gives titles that all differ."""
    pairs = [(adjective, noun) for adjective in _ADJECTIVES.split() for noun in _NOUNS.split()]
    return [random.choice(_TITLES).format(*pair) for pair in random.sample(pairs, count)]


def sentences(random: Random, count: int) -> str:
    chosen = (random.choices(_WORDS.split(), k=random.randint(5, 12)) for _ in range(count))
    return " ".join(" ".join(words).capitalize() + "." for words in chosen)


def amount(random: Random, low: int, high: int) -> float:
    return random.randrange(low, high) + random.choice((0, 0.49, 0.95, 0.99))


def digits(random: Random, count: int) -> str:
    return "".join(random.choices("0123456789", k=count))


def maybe(random: Random, share: float, text: str) -> str | None:
    """Gives the text in a share of the calls, and otherwise None."""
    return text if random.random() < share else None


def shown(template: str, value: object) -> str:
    """Gives the markup of an optional value, which is empty if there is none."""
    return template.format(value) if value else ""
