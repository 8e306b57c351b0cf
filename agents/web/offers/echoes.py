"""The amounts that a page repeats in its title and scripts. They bear a shown price out, and no more."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from agents.web import markup
from agents.web.markup import Element
from agents.web.offers.money import find_money, plain

_FIRST_FEW = 3
"""Later prices in scripts are those of other products."""
# A pattern that starts with plain letters is found many times faster.
_PRICE_VALUE = re.compile(r"""rice\\?["']?\s?[:=]\s?\\?["']?(\d{1,9}(?:\.\d{1,4})?)(?![\d.]|,\d)""")
_CURRENT_KEY = re.compile(r"(?:\W|(?:sale|final|current|product|item|selling)_?)p$", re.I)


def echoed_amounts(root: Element) -> set[Decimal]:
    meta = markup.meta_tags(root)
    summaries = (markup.title_of(root), meta.get("og:title", ""), meta.get("description", ""))
    summarised = (money.amount for text in summaries for money in islice(find_money(plain(text[:400])), 1))
    scripted = dict.fromkeys(filter(None, islice(_in_scripts(root), 100)))
    return {*summarised, *islice(scripted, _FIRST_FEW)}


def _in_scripts(root: Element) -> Iterator[Decimal]:
    for script in root.iter("script"):
        source = "" if "ld+json" in script.get("type", "") else script.text or ""
        for match in _PRICE_VALUE.finditer(source):
            if _CURRENT_KEY.search(source, max(0, match.start() - 10), match.start()):
                yield Decimal(match[1])
