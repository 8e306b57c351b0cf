"""The currencies, and the signs that they are written with."""

import re

# Each currency's country, then its signs. A sign that several share means the first of them, unless the page
# points to another.
_TABLE = """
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
CURRENCIES = [row.split() for line in _TABLE.strip().splitlines() for row in line.split("|")]
BY_COUNTRY = {country: code for code, country, *_ in CURRENCIES} | {"gb": "GBP"}
_EURO_AREA = "at be cy de ee es fi fr gr hr ie it lt lu lv mt nl pt si sk"
BY_COUNTRY |= dict.fromkeys(_EURO_AREA.split(), "EUR")
BY_SIGN: dict[str, list[str]] = {}
for _code, _, *_signs in CURRENCIES:
    for _sign in (_code, *_signs):
        BY_SIGN.setdefault(_sign.lower(), []).append(_code)

THREE_DECIMALS = frozenset({"KWD", "BHD", "OMR", "JOD", "TND"})
NO_DECIMALS = frozenset({"JPY", "KRW", "VND", "IDR", "CLP", "COP", "PYG", "ISK", "HUF", "IRR", "IRT"})


def currency_of(sign: str, hints: tuple[str, ...] = ()) -> str | None:
    """Returns the ISO code for a sign, or None. `hints` are codes that the page suggests, the best first."""
    key = sign.lower().replace(" ", "")
    if not key:
        return None
    codes = BY_SIGN.get(key) or BY_SIGN.get(key.strip("$")) or BY_SIGN.get(key.strip("$") + "$")
    if not codes:
        return sign.upper() if re.fullmatch(r"[A-Za-z]{3}", sign) else None
    usual = None if key.startswith("kr") else codes[0]  # No crown is the usual one.
    return next((hint for hint in hints if hint in codes), usual)
