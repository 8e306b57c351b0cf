"""The weighing of what a page declares against what it shows. A wrong price is worse than none."""

from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal

from agents.web.markup import Element
from agents.web.offers import vocabulary
from agents.web.offers.cross_checks import adds_tax
from agents.web.offers.declared_prices import Claim, declared
from agents.web.offers.echoes import echoed_amounts
from agents.web.offers.element_hints import Mark
from agents.web.offers.layout import Layout
from agents.web.offers.leaders import MARGIN, PLAUSIBLE, PROMINENT, leaders_of, plausible_prices
from agents.web.offers.money import local_currencies
from agents.web.offers.offer import Candidate, Offer, Pricing, Stock
from agents.web.offers.page_subject import subject_of
from agents.web.offers.ranking import shown_prices
from agents.web.offers.shop_detection import is_editorial, own_prices
from agents.web.offers.stock import NEARBY, StockWords
from agents.web.offers.visible_amounts import Role, Shown

MAX_CANDIDATES = 20
_UNLABELLED = "Price on the page"


def find_pricing(root: Element, url: str, *, declared_only: bool = False) -> Pricing:
    subject = subject_of(root, url)
    layout = Layout(root, subject.heading)
    local = local_currencies(url, root.get("lang", ""))
    said = declared(root, subject, layout.asides, local)
    hints = tuple(claims[0].currency for claims in said.sources if claims[0].currency) + local
    stock_words = StockWords(layout)
    shown = [] if declared_only else shown_prices(layout, stock_words, hints, echoed_amounts(root))
    plausible = plausible_prices(shown, stock_words)
    if not said.sources:
        plausible = own_prices(plausible, shown, layout, stock_words, said)
    page = _Evidence(layout, stock_words, shown, plausible, _has_variant_picker(root))
    sources = [[page.as_shown(claim) for claim in claims] for claims in said.sources]
    standing = [kept for claims in sources if (kept := [c for c in claims if not page.contradicts(c)])]
    pricing = page.weigh(standing) if standing else page.weigh_shown()
    if pricing.offer and not standing and said.stock and pricing.offer.stock is not Stock.OUT:
        return replace(pricing, offer=replace(pricing.offer, stock=said.stock))
    if pricing.offer or pricing.candidates or is_editorial(layout, said.kinds):
        return pricing
    if said.stock is Stock.OUT or stock_words.sold_out_at(layout.heading_position) is not None:
        return Pricing(stock=Stock.OUT)
    can_buy = stock_words.has_button_at(layout.heading_position, 2 * NEARBY) and not layout.lists_products
    return Pricing(stock=said.stock, awaits_price="product" in said.kinds or can_buy or layout.has_price_box)


@dataclass
class _Evidence:
    layout: Layout
    stock_words: StockWords
    shown: list[Shown]
    plausible: list[Shown]
    has_variant_picker: bool

    def __post_init__(self) -> None:
        self.by_amount: dict[Decimal, list[Shown]] = {}
        for shown in sorted(self.shown, key=lambda shown: -shown.score):
            self.by_amount.setdefault(shown.amount, []).append(shown)
        self.plausible.sort(key=lambda shown: -shown.score)
        self.leaders = leaders_of(self.plausible, self.layout.heading_position)

    def weigh_shown(self) -> Pricing:
        choices = _keyed(self.shown_candidates())
        if not self.leaders or self.is_price_filter(self.leaders[0]):
            return Pricing()
        if leader := self.headline():
            return Pricing(_offer(self.shown_candidate(leader)), (), choices)
        return _doubt(choices, choices)

    def headline(self) -> Shown | None:
        """Returns the one amount that the page presents as the price, or None if it leaves a choice."""
        first = self.leaders[0]
        if first.opens_range and not self.can_buy_at(first):
            return first  # With nothing to pick or to buy, a range is over sellers or quantities.
        if len({shown.amount for shown in self.leaders}) > 1:
            return None
        return None if first.is_start and self.is_one_of_several(first) else first

    def is_sold_at(self, lowest: Decimal) -> bool:
        """Says whether the page shows the low end of a declared range, and no other price to buy at first."""
        proof = self.proof(lowest)
        if proof is None or not self.leaders or self.leaders[0].amount == lowest:
            return proof is not None
        return self.leaders[0].is_in_range or not self.stock_words.has_button_at(self.leaders[0].run.position)

    def can_buy_at(self, shown: Shown) -> bool:
        return self.has_variant_picker or bool(self.stock_words.around(shown.run.position))

    def weigh(self, sources: list[list[Claim]]) -> Pricing:
        # Of kinds of markup that disagree, the page bears one out.
        claims = max(sources, key=lambda claims: any(self.proof(claim.price) for claim in claims))
        rivals = [other[0] for other in sources if len(other) == 1 and other is not claims]
        seen = self.shown_candidates()
        choices = _keyed([self.claim_candidate(claim, sources) for claim in [*claims, *rivals]] + seen)
        stated = choices[: len(claims)]
        if claims[0].is_lowest and len(claims) == 2 and not self.is_sold_at(claims[0].price):
            # The page shows one price within the range, or only other products: it is a category.
            within = [shown for shown in self.leaders if claims[0].price < shown.amount <= claims[1].price]
            if within or (not self.leaders and self.layout.lists_products):
                return self.weigh_shown()
        if len({claim.price for claim in claims}) > 1:
            index = self.settled_variant(claims)
            return _doubt(stated, choices) if index is None else Pricing(_offer(stated[index]), (), choices)
        price = claims[0].price
        if self.is_outshone(claims[0]):
            disputed = {price} | {shown.amount for shown in self.leaders}
            return _doubt(tuple(choice for choice in choices if choice.price in disputed), choices)
        if not self.proof(price) and any(_disagree(claims[0], rival) for rival in rivals):
            return _doubt(choices[: len(claims) + len(rivals)], choices)
        # Variants at one price: it can be had if any of them can.
        best = min(stated, key=lambda choice: (choice.stock is not Stock.IN, choice.stock is Stock.OUT))
        # One offer stands for one size, and a page with a working button has others.
        is_one_size = len(claims) == 1 and self.has_variant_picker and best.stock is Stock.OUT
        if is_one_size and set(self.stock_words.around(self.place_of(self.proof(price)))) == {Stock.IN}:
            best = replace(best, stock=Stock.IN)
        return Pricing(_offer(best), (), choices)

    def is_price_filter(self, leader: Shown) -> bool:
        """Says whether the leader starts a range above a list of products, with nothing to buy beside it."""
        is_alone = len(self.plausible) <= 2 and not self.can_buy_at(leader)
        return leader.is_start and is_alone and self.layout.lists_products

    def proof(self, amount: Decimal) -> Shown | None:
        return next((shown for shown in self.by_amount.get(amount, ()) if shown.role is Role.PRICE), None)

    def as_shown(self, claim: Claim) -> Claim:
        """Returns the claim with its price as the page shows it."""
        # Markup holds 1.226 for 1226, 4999 for 49.99, 16.8067 for 16.81, 39 for 39.95, or a net price.
        price = claim.price
        rounded = price.quantize(Decimal("0.01"))
        if proof := self.proof(price):
            return replace(claim, price=proof.amount)
        for reading in (price * 1000, price / 100, rounded):
            if (proof := self.proof(reading)) and proof.score >= PLAUSIBLE:
                return replace(claim, price=proof.amount)
        for leader in self.leaders:
            lacks_cents = price >= 10 and price in (int(leader.amount), round(leader.amount))
            if lacks_cents or adds_tax(price, leader.amount):
                return replace(claim, price=leader.amount)
        return replace(claim, price=rounded) if rounded and len(str(price).partition(".")[2]) > 3 else claim

    def contradicts(self, claim: Claim) -> bool:
        """Says whether the page shows this amount only as a former or restricted price, and a plain one."""
        roles = {shown.role for shown in self.by_amount.get(claim.price, ())}
        proof = self.proof(claim.price)
        if not self.leaders or proof in self.leaders:
            return False
        if Role.RESTRICTED in roles:
            return True
        if Role.SUPERSEDED not in roles or (proof and Mark.HIDDEN not in proof.run.marks):
            return False
        return self.leaders[0].score >= PLAUSIBLE + MARGIN

    def is_outshone(self, claim: Claim) -> bool:
        if not self.leaders or self.leaders[0].score < PROMINENT:
            return False
        leader, proof = self.leaders[0], self.proof(claim.price)
        if claim.currency and leader.currency and claim.currency != leader.currency:
            return False  # The same price, converted for the visitor.
        return proof is None or leader.score - proof.score > 4 * MARGIN

    def settled_variant(self, claims: list[Claim]) -> int | None:
        """Returns the index of the declared price that the page itself presents as the price, or None."""
        if claims[0].is_lowest and len(claims) == 2 and not self.has_variant_picker:
            # With nothing to pick, the range is over sellers, and the cheapest is what the product costs.
            return 0 if claims[0].price in self.by_amount else None
        proofs = [(index, proof) for index, claim in enumerate(claims) if (proof := self.proof(claim.price))]
        # An amount that both the markup and the page give outweighs any that only the page shows.
        visible = [proof for _, proof in proofs if proof.score >= PLAUSIBLE - MARGIN]
        best = leaders_of(sorted(visible, key=lambda shown: -shown.score), self.layout.heading_position)
        if len({proof.amount for proof in best}) == 1 and not best[0].is_in_range:
            at_that_price = (index for index, proof in proofs if proof.amount == best[0].amount)
            index = min(at_that_price, key=lambda at: claims[at].stock is Stock.OUT)
            return None if self.is_outshone(claims[index]) else index
        if len({claim.seller for claim in claims} - {""}) == len(claims) and not self.has_variant_picker:
            return min(range(len(claims)), key=lambda at: (claims[at].stock is Stock.OUT, claims[at].price))
        return None

    def is_one_of_several(self, start: Shown) -> bool:
        """Says whether the page also shows the dearer variants that a "from" price stands for."""
        dearer = (shown for shown in self.plausible if shown.amount > start.amount)
        return start.opens_range or any(Mark.OPTION in one.run.marks or one.is_qualified for one in dearer)

    def claim_candidate(self, claim: Claim, sources: list[list[Claim]]) -> Candidate:
        proof = self.proof(claim.price)
        agreeing = [
            claim,
            *(other[0] for other in sources if len(other) == 1 and other[0].price == claim.price),
        ]
        currency = next((c.currency for c in agreeing if c.currency), proof.currency if proof else None)
        if proof in self.leaders and proof and proof.currency:
            currency = proof.currency  # Templates hard-code USD. A shared sign has already taken the hint.
        stock = next((c.stock for c in agreeing if c.stock), None)
        if proof in self.leaders or stock is None:
            seen = self.stock_near(proof)
            # Templates hard-code InStock; a page that says "sold out" and has no way to buy knows better.
            stock = seen if stock is None or seen is Stock.OUT else stock
        snippet = (
            proof.snippet if proof else f"{claim.source}: price {claim.price:f} {currency or ''}".strip()
        )
        label = claim.label or f"Price in the page's {claim.source}"
        return Candidate(claim.price, currency, stock, snippet, label, claim.identity or label.casefold())

    def shown_candidates(self) -> list[Candidate]:
        in_page_order = sorted(self.plausible[: 2 * MAX_CANDIDATES], key=lambda shown: shown.run.position)
        return [self.shown_candidate(shown) for shown in in_page_order]

    def shown_candidate(self, shown: Shown) -> Candidate:
        label = shown.before.strip(" :-(") or shown.after.strip(" :-)")
        key = f"shown {label.casefold() or shown.run.element.get('class', '')[:60]}".strip()
        stock = self.stock_near(shown)
        return Candidate(shown.amount, shown.currency, stock, shown.snippet, label or _UNLABELLED, key)

    def stock_near(self, shown: Shown | None) -> Stock | None:
        return self.stock_words.near(self.place_of(shown))

    def place_of(self, shown: Shown | None) -> int:
        return shown.run.position if shown else self.layout.heading_position


def _has_variant_picker(root: Element) -> bool:
    fields = (field for field in root.iter("select", "input") if field.get("type", "radio") == "radio")
    return any(vocabulary.VARIANT_FIELD.search(f"{field.get('name')} {field.get('id')}") for field in fields)


def _disagree(first: Claim, second: Claim) -> bool:
    return first.price != second.price and first.currency == second.currency


def _keyed(candidates: list[Candidate]) -> tuple[Candidate, ...]:
    """Numbers the keys that repeat."""
    counts: Counter[str] = Counter()
    keyed = []
    for candidate in candidates:
        counts[candidate.key] += 1
        count = counts[candidate.key]
        keyed.append(candidate if count == 1 else replace(candidate, key=f"{candidate.key} #{count}"))
    return tuple(keyed)


def _doubt(candidates: tuple[Candidate, ...], choices: tuple[Candidate, ...]) -> Pricing:
    if len({candidate.price for candidate in candidates}) == 1:
        return Pricing(_offer(candidates[0]), (), choices)
    distinct: dict[tuple[Decimal, str], Candidate] = {}
    for candidate in candidates:
        if candidate.label != _UNLABELLED or all(price != candidate.price for price, _ in distinct):
            distinct.setdefault((candidate.price, candidate.label), candidate)
    return Pricing(None, tuple(distinct.values())[:MAX_CANDIDATES], choices)


def _offer(candidate: Candidate) -> Offer:
    return Offer(candidate.price, candidate.currency, candidate.stock, candidate.snippet)
