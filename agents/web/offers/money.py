"""Amounts and currencies, as they are written around the world."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import urlsplit

from price_parser import Price

# Each currency's country, then its signs. A sign that several share means the first of them, unless the page
# points to another.
_CURRENCIES = """
    USD us $ US$ U$S U$ dollars  | EUR eu € euro euros        | GBP uk £             | JPY jp ¥ 円
    CNY cn ¥ 元 CN¥ RMB          | CAD ca $ C$ CA$ CDN$ Can$  | AUD au $ A$ AU$      | NZD nz $ NZ$
    SGD sg $ S$ SG$              | HKD hk $ HK$               | TWD tw $ NT$ 元      | MXN mx $ MX$ Mex$
    ARS ar $ AR$                 | CLP cl $                   | COP co $             | UYU uy $ $U
    DOP do RD$                   | BRL br R$                  | PEN pe S/ S/.        | CRC cr ₡
    PYG py ₲ Gs.                 | CHF ch Fr. SFr.            | SEK se kr kr. :-     | NOK no kr kr.
    DKK dk kr kr.                | ISK is kr kr.              | PLN pl zł zl         | CZK cz Kč
    HUF hu Ft                    | RON ro lei                 | MDL md lei           | BGN bg лв лв.
    RSD rs din din. дин дин. рсд | HRK hr kn                  | MKD mk ден ден.      | UAH ua ₴ грн грн.
    RUB ru ₽ руб руб. рублей р.  | BYN by руб руб. р. б.р.    | KZT kz ₸ тг тенге    | UZS uz сум
    GEL ge ₾                     | AMD am ֏                   | AZN az ₼             | TRY tr ₺ TL
    ILS il ₪ ש"ח ש״ח NIS         | INR in ₹ Rs Rs.            | PKR pk Rs Rs.        | LKR lk Rs Rs.
    NPR np Rs Rs.                | BDT bd ৳ Tk                | KRW kr ₩ 원          | THB th ฿ บาท
    VND vn ₫ đ VNĐ               | IDR id Rp Rp.              | MYR my RM            | PHP ph ₱
    ZAR za R                     | NGN ng ₦                   | KES ke KSh           | GHS gh GH₵ ₵
    EGP eg £ E£ ج.م جنيه         | SAR sa ر.س ريال SR         | AED ae د.إ درهم Dhs  | QAR qa ر.ق ريال
    MAD ma DH Dhs درهم           | KWD kw د.ك KD              | BHD bh د.ب           | OMR om ر.ع ريال
    JOD jo د.أ                   | TND tn د.ت DT              | IRR ir ریال          | IRT ir تومان
    DZD dz د.ج                   | BAM ba KM                    | IQD iq د.ع           | BOB bo Bs Bs.
    GTQ gt                       | TZS tz TSh                   | UGX ug USh           | XOF sn CFA FCFA
"""
_ROWS = [row.split() for line in _CURRENCIES.strip().splitlines() for row in line.split("|")]
_BY_COUNTRY = {country: code for code, country, *_ in _ROWS} | {"gb": "GBP"}
_EURO_AREA = "at be cy de ee es fi fr gr hr ie it lt lu lv mt nl pt si sk"
_BY_COUNTRY |= dict.fromkeys(_EURO_AREA.split(), "EUR")
_BY_SIGN: dict[str, list[str]] = {}
for _code, _, *_signs in _ROWS:
    for _sign in (_code, *_signs):
        _BY_SIGN.setdefault(_sign.lower(), []).append(_code)

THREE_DECIMALS = frozenset({"KWD", "BHD", "OMR", "JOD", "TND"})
NO_DECIMALS = frozenset({"JPY", "KRW", "VND", "IDR", "CLP", "COP", "PYG", "ISK", "HUF", "IRR", "IRT"})

# In capitals only, since they are also words or parts of model numbers.
_CODES = "|".join(row[0] for row in _ROWS if row[0] != "AMD")
_SIGNS = "|".join(
    re.escape(sign)
    for sign in sorted({sign for row in _ROWS for sign in row[2:]} - {"R", ":-", "KM"}, key=len, reverse=True)
)
_LETTER = "A-Za-zÀ-ɏА-я"
CURRENCY = (
    rf"(?<![{_LETTER}])(?:(?:{_CODES}|US|CA|AU|NZ) ?\$|\$ ?(?:US|CA|AU|NZ)\b|{_CODES}"
    rf"|(?i:eur|usd|chf|gbp|pln|czk|huf|sek|nok|dkk|uah|{_SIGNS}))(?![{_LETTER}])"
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
_RANGE_START = re.compile(rf"(?<![\d.,])({NUMBER})(?<=[.,]\d\d) ?- ?$")
_MYRIADS = re.compile(r"(?<![\d.,])(\d{1,4}(?:\.\d{1,4})?)[万萬만] ?(\d,?\d{0,3})?(?= ?[円元원])")
# `$.99`, `12'50 €` and `$119. 95`
_RESPELLINGS = [
    (re.compile(r"([$£])(\.\d\d)\b"), r"\g<1>0\2"),
    (re.compile(r"'(?<=\d')(\d\d ?€)"), r",\1"),
    (re.compile(r"([.,])(?<=\d[.,])\s+(\d\d\W*)$"), r"\1\2"),
]
_RAISED_CENTS = re.compile(r"(?<=\d)[.,]?(?=[⁰¹²³⁴-⁹]{2})")
_SPELLINGS = str.maketrans("٫٬’‘–—−", ".,''---", "\u200b\u200e\u200f\u2060\u00ad\u061c\ufeff")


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
    return " ".join(text.split())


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


def currency_of(sign: str, hints: tuple[str, ...] = ()) -> str | None:
    """Returns the ISO code for a sign, or None. `hints` are codes that the page suggests, the best first."""
    key = sign.lower().replace(" ", "")
    if not key:
        return None
    codes = _BY_SIGN.get(key) or _BY_SIGN.get(key.strip("$")) or _BY_SIGN.get(key.strip("$") + "$")
    if not codes:
        return sign.upper() if re.fullmatch(r"[A-Za-z]{3}", sign) else None
    usual = None if key.startswith("kr") else codes[0]  # No crown is the usual one.
    return next((hint for hint in hints if hint in codes), usual)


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
    return tuple(_BY_COUNTRY[country] for country in countries if country in _BY_COUNTRY)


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
