"""What code can take from an English sentence: addresses, times, amounts and a subject. Pure."""

import re
from dataclasses import dataclass

from agents.teams.plans.bounds import Bound, amount_bound, bounds_in
from agents.teams.plans.times import schedule_in
from agents.tools.provenance import BARE
from agents.web.address import addresses_in
from workspace.errors import Refused
from workspace.text import one_line

MAX_SENTENCE = 2_000
MAX_ADDRESSES = 10

_DROP = re.compile(r"(\d{1,2}(?:\.\d)?) ?(?:%|percent\b|per cent\b)")
_DROP_BY = re.compile(r"\b(?:drop|fall|down|cheaper|reduced)\w* by (?:at least |more than )?(\S+(?: \S+)?)")
_RESTOCK = re.compile(
    r"(?:in|of) stock|restock|available|sold out|can be (?:bought|ordered)|none left|r[ua]n out|(?:have"
    r"|get) (?:it|them|more) in\b|(?:it|they)(?:'s|'re| is| are| comes?) back\b(?! (?:down|to|under|below))"
    r"|(?:buy|order) (?:it|one|them) again"
)
_COMPARES = re.compile(
    r"cheape(?:st|r)|lowest|(?:best|better) (?:price|deal)|\bvs\b|compare|\bleast\b|\bless\b"
)
_TOPIC = re.compile(
    r"\b(?:about|mention(?:s|ing|ed)?(?: of)?|containing|contains?|matching|regarding|concerning|covering"
    r"|to do with|relat(?:ed|ing) to|interested in|(?:i'm|i am) into|(?:keen|focus(?:s?ing|ed)?) on"
    r"|(?:subject|topic|theme) of|(?:topics?|interests?)(?::| are| is)|the (?:key)?words?|(?:digest"
    r"|brief(?:ing)?|summary|round-?up|recap|newsletter|news|posts?|articles?|stories) on)\s+(?!(?:every"
    r"|each|any|all|new|the latest|ADDRESS|it|\w+days?"
    r"|weekends?)\b)(?:the (?:key)?words? )?(.+?)(?=\s+(?:(?:on|at|from|in|of)\s+)?ADDRESS|\s+(?:every|each"
    r"|once|twice|daily|weekly|hourly|on \w+days?|is|are|would|will|please|appears?|(?:turns?|comes?|shows?"
    r"|pops?) up|for me|in (?:it|them|the title|an? \w+ (?:on|at)))\b|[.;:!?]| [-–] |$)",
    re.IGNORECASE,
)
# After a comma, these show that the list of topics is over.
_NO_TOPIC = re.compile(
    r",[^,]*\b(?:i|me|my|it|them|then|but|check|look|thanks?|at \d|\w*days?|weekends?|mornings?"
    r"|evenings?)\b.*",
    re.I,
)
_ROLE = re.compile(r"\b(?:job|vacancy|position|opening|role|work)s? (?:for|as) (?:an? )([^\W\d][\w-]+)")
_SUBJECTS = {
    "flats": r"flats?|apartments?|rentals?|studios?|rooms? (?:to|for) (?:rent|let)",
    "houses": r"houses?|homes|propert(?:y|ies)",
    "jobs": r"jobs?|vacanc(?:y|ies)|openings?|positions?|roles?|internships?|hiring",
    "events": r"events?|concerts?|gigs?|meetups?",
    "cars": r"cars?",
    "bikes": r"bikes?|bicycles?",
}
_PLAIN_WORD = (
    r"(?:new|newest|latest|any|the|for|about|of|all|open|me|an?|cheap|good|nice|used|find|show|watch|follow"
    r"|track|list|check|when|if|with|and|or|on|in|at|to|my|these|some|there|are|is|no|not|bed|bedroom|room"
    r"|address)(?![\w+#.-])"
)
_KIND = re.compile(
    rf"(?<![\w-])((?:(?!{_PLAIN_WORD})[^\W\d][\w+#.-]* ){{1,3}})(?:{'|'.join(_SUBJECTS.values())})\b"
)
_PLACE = re.compile(
    r"\b(?:in|near|with an?) (?!ADDRESS)((?:(?<=in )|(?<=near ))[A-ZÀ-Þ][\w-]+|(?<=[an] )(?<!in )\w{4,})"
)


@dataclass(frozen=True)
class Wish:
    words: str  # The sentence, with ADDRESS for each address.
    addresses: list[str]
    when: str
    bounds: list[Bound]
    drop: str  # Such as `10%` or `20 €`.
    restock: bool
    cheapest: bool
    topic: str  # What the sentence says that it is about.
    quoted: list[str]
    subject: str  # One of _SUBJECTS.
    kinds: list[str]  # The words before it, as in `remote python jobs`.
    places: list[str]  # As in `in Mitte` or `with a balcony`.

    @property
    def is_only_addresses(self) -> bool:
        return not re.search(r"[^\W\d]", self.words.replace("ADDRESS", ""))


def wish_in(sentence: str) -> Wish:
    if len(sentence) > MAX_SENTENCE:
        raise Refused(f"Say it in at most {MAX_SENTENCE:,} characters.")
    addresses, words = list[str](), []
    for word in sentence.split():
        found = addresses_in(word) or (
            addresses_in(BARE.sub("https://", word)) if re.search(r"[a-z]\.[a-z]{2}", word, re.I) else []
        )
        addresses += found
        words.append("ADDRESS" + word[len(word.rstrip(".,;:!?")) :] if found else word)
    if not addresses:
        raise Refused("Which page should it read? Add its address, such as https://example.com/flats.")
    if len(addresses := list(dict.fromkeys(addresses))) > MAX_ADDRESSES:
        raise Refused(f"Give at most {MAX_ADDRESSES} addresses. You can add more once it has started.")
    said = " ".join(words)
    text, topic = said.lower(), _TOPIC.search(said)
    percent, by, kind = _DROP.search(text), _DROP_BY.search(said), _KIND.search(text)
    drops = [one.text for one in amount_bound("", (by[1], by[1].split()[0])) if one.is_money] if by else []
    return Wish(
        words=said,
        addresses=addresses,
        when=schedule_in(text),
        bounds=bounds_in(one_line(said)),
        drop=f"{percent[1]}%" if percent else "".join(drops),
        restock=bool(_RESTOCK.search(text)),
        cheapest=bool(_COMPARES.search(text)),
        topic=_NO_TOPIC.sub("", topic[1]).strip(" ,\"“”'") if topic and "ADDRESS" not in topic[1] else "",
        quoted=re.findall(r"[\"“]([^\"“”]{1,60})[\"”]", said),
        subject=next((name for name, nouns in _SUBJECTS.items() if re.search(rf"\b(?:{nouns})\b", text)), ""),
        kinds=kind[1].split() if kind else _ROLE.findall(text)[:1],
        places=_PLACE.findall(said),
    )
