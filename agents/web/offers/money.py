"""Amounts and currencies, as they are written around the world."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import urlsplit

from price_parser import Price

from workspace.currencies import BY_COUNTRY, CURRENCIES, NO_DECIMALS, THREE_DECIMALS, currency_of

# In capitals only, since they are also words or parts of model numbers.
_CODES = "|".join(row[0] for row in CURRENCIES if row[0] != "AMD")
_SIGNS = "|".join(
    re.escape(sign)
    for sign in sorted(
        {sign for row in CURRENCIES for sign in row[2:]} - {"R", ":-", "KM"}, key=len, reverse=True
    )
)
_LETTER = "A-Za-zÀ-ɏА-я"
CURRENCY = (
    rf"(?<![{_LETTER}])(?:(?:{_CODES}|US|CA|AU|NZ) ?\$|\$ ?(?:US|CA|AU|NZ)\b|{_CODES}"
    rf"|(?!ft)(?i:eur|usd|chf|gbp|pln|czk|huf|sek|nok|dkk|uah|{_SIGNS}))(?![{_LETTER}])"
)
NUMBER = (
    r"(?:[1-9]\d?(?:,\d\d)+,\d{3}|(?!0)\d{1,3}(?:(?:[.,' ]\d{3}){1,3})|\d{1,10})(?:[.,]\d{1,3})?(?![.,]?\d)"
)
_NO_CENTS = r"(?:[.,]-{1,2})?"
_MONEY = re.compile(
    rf"(?<![\d.,])(?P<whole>\d{{1,3}}(?:[. ]?\d{{3}})?)(?P<middle>€)(?P<cents>\d\d)(?![.,]?\d| ?[€%])"
    rf"|(?P<before>{CURRENCY}|(?<![\w-])R(?= ?\d+[ ,.]\d\d)) ?(?P<first>{NUMBER}){_NO_CENTS}"
    rf"(?: ?(?P<code>{_CODES})\b(?! ?\$? ?\d))?"
    rf"|(?<![\d.,{_LETTER}])(?P<second>{NUMBER}){_NO_CENTS} ?(?P<after>{CURRENCY}|:-)(?!\d)"
    rf"(?: (?P<last_code>{_CODES})\b(?! ?\d))?"
)
_HAS_CURRENCY = re.compile(CURRENCY)
_BARE = re.compile(rf"({NUMBER}){_NO_CENTS} ?\*?")
# These signs are also ordinary letters, so they count only where a price is expected.
_LETTER_SIGNS = {"R": "ZAR", "Q": "GTQ", "N": "NGN", "р": "RUB", "Р": "RUB", "KM": "BAM", "DA": "DZD"}
_HUNDREDTHS = {"p": "£", "¢": "$"}
_LETTER_SIGNED = re.compile(rf"([RQN]?) ?({NUMBER}){_NO_CENTS} ?([рРp¢]|KM|DA|/-)? ?\*?")
_BEFORE_WORDS = re.compile(rf"({NUMBER})(?<=[.,]\d\d) ?[^\W\d][^\d%]{{0,11}}")
_RANGE_START = re.compile(rf"(?<![\d.,])({NUMBER})(?<=[.,]\d\d) ?[-~] ?$")
_MYRIADS = re.compile(r"(?<![\d.,])(\d{1,4}(?:\.\d{1,4})?)[万萬만] ?(\d,?\d{0,3})?(?= ?[円元원])")
# `$.99`, `12'50 €`, `$119. 95`, `118, 99 EUR`, and the backslash that Japanese fonts draw as a yen sign
_RESPELLINGS = [
    (re.compile(r"([$£])(\.\d\d)\b"), r"\g<1>0\2"),
    (re.compile(r"'(?<=\d')(\d\d ?€)"), r",\1"),
    (re.compile(r"([.,])(?<=\d[.,])\s+(\d\d\W*)$"), r"\1\2"),
    (re.compile(r"^\\(?=\d{1,3},\d{3}|\d{3})"), "¥"),
]
_SPACED_CENTS = re.compile(
    rf"((?:^|: |\b(?i:ab|nur|from|only|now|dès|desde) )\d[\d. ]{{0,9}}?|{CURRENCY} ?\d[\d.]{{0,9}})"
    rf"(?:([.,]) | ([.,]) ?)(?=\d\d(?: ?{CURRENCY}| ?\*| ?\(| in[ck]l))"
)
_MAY_BE_SPACED = re.compile(r"\d(?:[.,] | [.,] ?)\d\d")
_RAISED_CENTS = re.compile(r"(?<=\d)[.,]?(?=[⁰¹²³⁴-⁹]{2})")
_SPELLINGS = str.maketrans("٫٬’‘–—−〜", ".,''---~", "\u200b\u200e\u200f\u2060\u00ad\u061c\ufeff")


@dataclass(frozen=True)
class Money:
    amount: Decimal
    sign: str
    start: int
    end: int


def plain(text: str) -> str:
    """Returns the text with one spelling for the many kinds of space, dash, separator and digit width."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _RAISED_CENTS.sub(".", text)).translate(_SPELLINGS)
        text = _MYRIADS.sub(_in_digits, text)
    if len(text) <= 30:
        for pattern, replacement in _RESPELLINGS:
            text = pattern.sub(replacement, text)
    text = " ".join(text.split())
    return _SPACED_CENTS.sub(r"\1\2\3", text) if len(text) <= 80 and _MAY_BE_SPACED.search(text) else text


def find_money(text: str) -> Iterator[Money]:
    """Yields each amount with a currency in a `plain` text."""
    position = 0
    while match := _MONEY.search(text, position):
        if match["after"] and (own := _sign_leads_next_amount(text, match)):
            match = own
        sign = match["code"] or match["last_code"] or match["before"] or match["after"] or match["middle"]
        # In `39,00 - 59,00 €` one sign serves both.
        low = _RANGE_START.search(text, max(position, match.start() - 24), match.start())
        if low and (amount := _amount(low[1], currency_of(sign))):
            yield Money(amount, sign, *low.span(1))
        position = match.end()
        number = match["first"] or match["second"] or f"{match['whole']},{match['cents']}"
        if amount := _amount(number, currency_of(sign)):
            yield Money(amount, sign, *match.span())


def bare_money(text: str) -> Money | None:
    """Reads a `plain` text that is a number with no sign or a doubtful one, where a price is expected."""
    match = _LETTER_SIGNED.fullmatch(text)
    if not match and (worded := _BEFORE_WORDS.fullmatch(text)) and (amount := _amount(worded[1], None)):
        return Money(amount, "", *worded.span(1))
    if not match or not (amount := _amount(match[2], None)):
        return None
    letter = match[1] or match[3] or ""
    if letter in _HUNDREDTHS:
        return Money(amount.scaleb(-2), _HUNDREDTHS[letter], 0, len(text)) if amount < 100 else None
    return Money(amount, _LETTER_SIGNS.get(letter, ""), 0, len(text))


def declared_amount(value: str, currency: str | None) -> Decimal | None:
    """Reads a price in markup, which should be a plain decimal number but may be written for people."""
    value = plain(value[:100])
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]{1,18})?", value):
        grouped = currency in NO_DECIMALS and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", value)
        return Decimal(value.replace(".", "") if grouped else value) or None
    found = list(find_money(value))
    if len(found) == 1:
        return found[0].amount
    return _amount(bare[1], currency) if (bare := _BARE.fullmatch(value)) else None


def currency_in(text: str, hints: tuple[str, ...] = ()) -> str | None:
    match = _HAS_CURRENCY.search(text[:100])
    return currency_of(match[0], hints) if match else None


def local_currencies(url: str, language: str) -> tuple[str, ...]:
    """Returns the currencies that a path such as /en-nz/, a country's domain and a language tag suggest."""
    parts = urlsplit(url)
    storefront = re.match(r"/[a-z]{2}[-_]([a-z]{2})/", parts.path.lower())
    primary, _, region = language.lower().replace("_", "-").partition("-")
    spoken_in = {"sv": "se", "da": "dk", "nb": "no", "nn": "no", "no": "no", "is": "is", "zh": "cn"}
    domain = (parts.hostname or "").rpartition(".")[2]
    domain = "" if domain == "co" else domain  # It is sold all over the world.
    countries = (storefront[1] if storefront else "", domain, region, spoken_in.get(primary, ""))
    return tuple(BY_COUNTRY[country] for country in countries if country in BY_COUNTRY)


def _in_digits(myriads: re.Match[str]) -> str:
    return str(int(Decimal(myriads[1]) * 10_000) + int((myriads[2] or "0").replace(",", "")))


def _sign_leads_next_amount(text: str, match: re.Match[str]) -> re.Match[str] | None:
    """Returns the next amount if the sign is its own, as in `Pack of 2 € 19.99` but not in `29 € 19 €`."""
    following = _MONEY.match(text, match.start("after"))
    if not following or not following["first"] or re.search(r"[.,]\d\d$", match["second"]):
        return None
    has_own_sign = re.match(rf" ?{CURRENCY}(?! ?\d)| ?%", text[following.end() : following.end() + 12])
    return None if has_own_sign or not re.search(r"[.,]\d\d$", following["first"]) else following


def _amount(number: str, currency: str | None) -> Decimal | None:
    separators = re.findall(r"[.,]", number)
    three_decimals = currency in THREE_DECIMALS or number.startswith("0") or len(set(separators)) == 2
    separator = separators[-1] if separators and three_decimals else None
    return Price.fromstring(number.replace("'", ""), decimal_separator=separator).amount or None
