"""The cookies and headers that the owner sets for sites, and the fetcher that sends them."""

import re

from django.db import transaction
from django.db.models import QuerySet

from agents.models import SiteHeader
from agents.web.address import normalise, site_of
from agents.web.fetch import WebFetcher, web_fetcher
from agents.web.site_secrets import SiteSecret, SiteSecrets
from workspace.errors import Refused

MAX_VALUE = 8000
_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
_OURS = re.compile(
    r"Host|Connection|Upgrade|Te|Expect|Range|(?:Content|Transfer|If|Proxy)-.*|Accept-Encoding"
)


def owners_fetcher() -> WebFetcher:
    stored = SiteHeader.objects.all()
    return web_fetcher(SiteSecrets(tuple(SiteSecret(one.origin, one.name, one.secret) for one in stored)))


@transaction.atomic
def set_header(*, site: str, name: str, value: str) -> SiteHeader:
    """Saves the header in place of any of that name. `site` may be any of the site's addresses."""
    origin, name = _origin(site), _header_name(name)
    # Browsers copy a header with its name.
    value = re.sub(rf"(?i)^{name}:", "", value.strip()).strip()
    if not value or len(value) > MAX_VALUE or not (value.isascii() and value.isprintable()):
        raise Refused(f"A header's value is one line of up to {MAX_VALUE:,} ASCII characters. Copy it again.")
    if name == "Cookie" and "=" not in value:
        raise Refused("A cookie has a name and a value, as in region=north; session=1a2b.")
    _matching(origin, name).delete()
    return SiteHeader.objects.create(origin=origin, name=name, secret=value)


def remove_header(*, site: str, name: str) -> None:
    if not _matching(_origin(site), _header_name(name)).delete()[0]:
        raise Refused("That site has no such header.")


def _matching(origin: str, name: str) -> QuerySet[SiteHeader]:
    return SiteHeader.objects.filter(origin__endswith=f"//{site_of(origin)}", name=name)


def _origin(site: str) -> str:
    return f"{normalise(site).partition(':')[0]}://{site_of(site)}"


def _header_name(typed: str) -> str:
    name = typed.strip().removesuffix(":").title()
    if not _NAME.fullmatch(name):
        raise Refused("A header's name has only letters, digits and dashes, as in Cookie or X-Api-Key.")
    if _OURS.fullmatch(name):
        raise Refused(f"Tholos sets {name} itself.")
    return name
