"""The narrowed steps that routines ask for. Here the reference holds the model's replies alone."""

import json

from training.scenarios.scene import Scene, listed
from training.scenarios.wording import slug

NEWS = (
    "{name} was the subject of a long report this week. The {number} figure reached {value}.",
    "People at {setting} spoke about {name}, whose {number} figure is {value}.",
    "New figures are out for {name}: {number} stands at {value}, says {setting}.",
)


def _on_schedule(s: Scene, **routine: object) -> None:
    s.routine = {"table": s.d.table, **routine}
    s.job("Do your round.", kinds=["schedule"])


def _news(s: Scene) -> tuple[str, int]:
    """Leaves one row in the table, with a report to judge. Returns its name and its figure."""
    d, (row, name) = s.d, s.row()
    text = s.pick(*NEWS).format(name=name, number=d.number, value=row[d.number], setting=d.setting)
    s.rows = [{d.key: name, "report": text}]
    return name, row[d.number]


def score_and_summarise(s: Scene) -> None:
    d, (name, value) = s.d, _news(s)
    s.columns = [d.key, "report", "summary", "score"]
    score, interest, thought = s.pick(
        (5, name, "That is exactly an interest."),
        (3, f"the life of {d.setting} in general", "It touches an interest."),
        (1, f"{s.other.table} at {s.other.setting}", "It has nothing to do with the interests."),
    )
    title = s.pick("Focus", "Interests", "What matters")
    s.notes[title] = f"I follow {interest}."
    s.role += f" Score 5 what is squarely about an interest in {title}, 3 what touches one, and 1 the rest."
    columns = "\n".join(s.rng.sample(["summary: text", "score: 1-5"], 2))
    _on_schedule(s, kind="fill", query="score=", columns=columns, note=title, show=f"{d.key}, report")
    summary = f"{name} has {d.number} {value}."
    s.update(f"It is about {name}. {thought}", s.rows[0], {"summary": summary, "score": score})
    near = {"gte": score - 1, "lte": score + 1}
    s.expect_row(s.rows[0], {"score": near, "summary": {"nonempty": True}})


def extract(s: Scene) -> None:
    d, (name, value) = s.d, _news(s)
    s.columns = [d.key, "report", d.number, d.state]
    state = s.pick(*d.states)
    s.rows[0]["report"] += s.pick(" It is now {}.", " Latest word: {}.").format(state)
    columns = f"{d.number}: number\n{d.state}: {'/'.join(d.states)}"
    _on_schedule(s, kind="fill", query=f"{d.state}=", columns=columns)
    s.change(f"The report on {name} gives both.", s.rows[0], {d.number: value, d.state: state})


def choose_price(s: Scene) -> None:
    d, name, told = s.d, s.row()[1], s.chance(0.65)
    sizes = s.pick(("small", "medium", "large"), ("250 g", "500 g", "1 kg"), ("basic", "plus", "deluxe"))
    prices = dict(zip(sizes, sorted(s.rng.sample(range(8, 400), 3)), strict=True))
    offers = [
        {"@type": "Offer", "name": size, "price": prices[size], "priceCurrency": "EUR"} for size in sizes
    ]
    product = json.dumps(
        {"@context": "https://schema.org", "@type": "Product", "name": name, "offers": offers}
    )
    url, size = f"https://{s.host}/{slug(name)}", s.pick(*sizes)
    s.serve(url, f'<title>{name}</title><script type="application/ld+json">{product}</script><h1>{name}</h1>')
    s.allow_site()
    s.columns = [d.key, "url", "wanted", "price"]
    s.rows = [{d.key: name, "url": url, "wanted": f"the {size} one" if told else ""}]
    unused = dict.fromkeys(("checked_column", "currency_column", "stock_column", "target_column"), "")
    _on_schedule(s, kind="watch", name_column=d.key, **unused)
    if told:
        s.change(f"The row wants {size}.", s.rows[0], {"price": prices[size]})
    else:
        s.step("The row doesn't say which.", "ask", question=f"Which {name} do you want: {listed(sizes)}?")
        s.expect("asked")


def write_digest(s: Scene) -> None:
    d, title = s.d, s.pick("Digest", "Weekly brief", "Round-up")
    _on_schedule(s, kind="digest", title=title, title_column=d.key, url_column="", rank_column=d.number)
    top, second, *rest = sorted(s.rows, key=lambda row: -row[d.number])
    text = (
        f"{top[d.key]} leads with {d.number} {top[d.number]}. "
        f"{second[d.key]} follows at {second[d.number]}. "
        f"Also new: {listed([row[d.key] for row in rest])}."
    )
    dated = f"{title} {s.now:%Y-%m-%d}"
    s.step("Start with the highest.", "note_write", title=dated, text=text, mode="replace")
    s.expect("note", title=dated, contains=[top[d.key]])
