"""Reading what the owner wants, and doesn't, from a note in their own words."""

import re
from dataclasses import dataclass

from agents.meaning.words import sentences

MOST = 100
_BULLET = re.compile(r"^\s*(?:(?:[-*+•·–—>]|\d{1,3}[.)](?=\s)|\[[ xX]?\])\s*)+")
_REFUSAL = (
    r"(?:(?:i|we)(?:['’]m|['’]re| am| are| have)? (?:really |also |just )?)?(?:"
    r"not (?:really |very |that |so )?(?:of interest|interested|interesting|wanted|relevant|for me|into|keen"
    r"|a fan of)|no interest|uninteresting|uninterested|(?:sick|tired|bored) (?:of|with|by)|spare me"
    r"|dislikes?|hate(?=:)|(?<=[a-z] )(?:hate|detest)|can(?:['’]?t|not) stand"
    r"|(?:don['’]?t|do not) (?:really )?(?:want|care|like|need|show|send|include|follow)(?: me| to \w+)?"
    r"|less(?: of)?|fewer|unwanted"
    r"|nothing|never|avoid|ignore|skip|exclude|leave out|without|not|no(?: more| thanks| me interesan?)?"
    r"|nicht (?:von interesse|interessant|interessiert)|kein interesse|uninteressant"
    r"|nichts?|kein(?:e[nrs]?)?|ohne"
    r"|(?:pas|sans) (?:d['’])?intérêt|pas intéressée?|ne m['’]intéresse pas|pas|rien|sans"
    r"|sin interés|nada|non (?:mi )?interessa|niente|não(?: me interessa)?|sem interesse"
    r"|niet(?: interessant)?|geen(?: interesse)?|не интересно|не интересует|неинтересно|без"
    r")(?:\s+(?:in|about|on|for|any|an|über|de|par|sur|sobre))?"
)
_REFUSES = re.compile(rf"(?:please,? |bitte )?(?:{_REFUSAL})(?:\s*[:：]\s*|\s+|$)", re.I)
_REFUSED = re.compile(
    r"(?:,| is| are| ?[-–:])? (?:not (?:for me|of interest|interesting|my thing|so much)|(?:(?<=is )"
    r"|(?<=are ))boring"
    r"|(?:does|do)(?:n['’]?t| not) interest me|bores? me|interessier(?:t|en) mich nicht)$",
    re.I,
)
# These join a sentence to the last, and say nothing of their own.
_LINK = re.compile(r"^(?:oh,? )?(?:(?:and|but|also|however),? )+", re.I)
_EXCEPT = re.compile(
    rf",? \(?(?:but|aber|mais|pero) (?=(?:{_REFUSAL})\b)|(?:, | \()(?=not? )|,? \(?except ", re.I
)
_OPENING = re.compile(
    r"(?:(?:i|we)(?:['’]m|['’]re| am| are)? (?:mostly |mainly |also |really )?"
    r"(?:follow|like|love|enjoy|want|care about|interested in|into|looking for)(?: to \w+ about)?"
    r"|(?:anything|everything|news|articles|stories) (?:on|about)|interested in"
    r"|(?:my |our |meine )?(?:interests?|topics|focus|likes|interessen|themen|intérêts|intereses) ?:)\s+",
    re.I,
)
_COURTESY = re.compile(r",? (?:please|thanks|bitte)$", re.I)


@dataclass(frozen=True)
class Interests:
    wanted: list[str]
    unwanted: list[str]


def interests_in(note: str) -> Interests:
    """Returns each line or sentence as an interest, or as what isn't one if it or its heading says so."""
    wanted: list[str] = []
    unwanted: list[str] = []
    under = wanted
    lines = [line.strip() for line in re.sub(r"\*\*|__", "", note).splitlines() if line.strip()]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        text, is_listed = _BULLET.sub("", line).lstrip("# "), bool(_BULLET.match(line))
        heads_a_list = not is_listed and _BULLET.match(following) and len(text.split()) <= 3
        if line.startswith("#") or text.endswith((":", "：")) or heads_a_list or _REFUSES.fullmatch(text):
            under = unwanted if _REFUSES.match(text) else wanted
            continue
        for sentence in sentences(text):
            said = _COURTESY.sub("", _LINK.sub("", sentence).rstrip(".!。) "))
            kept, *excepted = _EXCEPT.split(said, maxsplit=1)
            refusal = _REFUSES.match(kept)
            # In a list of interests, No Man's Sky is a name.
            if refusal and (":" in refusal[0] or not (is_listed and _is_name(kept))):
                excepted.append(kept)
            elif closing := _REFUSED.search(kept):
                excepted.append(kept[: closing.start()])
            elif opening := _OPENING.match(kept):
                wanted.append(kept[opening.end() :])
            elif under is wanted:
                wanted.append(kept)
            else:
                excepted.append(kept)
            for listed in excepted:
                refusal = _REFUSES.match(listed)
                unwanted += re.split(r"[,;、] ?(?:no |or |and )?", listed[refusal.end() if refusal else 0 :])
    return Interests(_tidy(wanted), _tidy(unwanted))


def _is_name(text: str) -> bool:
    return len(words := text.split()) > 2 and all(word[0].isupper() for word in words)


def _tidy(texts: list[str]) -> list[str]:
    said = (text.strip() for text in texts if re.search(r"\w", text))
    return list(
        dict.fromkeys(text[0].upper() + text[1:] if text.split()[0].islower() else text for text in said)
    )[:MOST]
