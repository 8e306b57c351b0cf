"""What the settings in a changedetection.io backup mean. Checked against 0.39, 0.45 and 0.71."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

from agents.actions.teaching import MAX_PATTERNS
from agents.runs.schedule_syntax import LONGEST, SHORTEST
from agents.teams.watches import filters
from agents.teams.watches.watch import MAX_TEXT, Watch, as_cell, check_count
from workspace.errors import Refused
from workspace.text import one_line, shorten

Settings = Mapping[str, Any]

MAX_TAGS, MAX_TAGS_A_WATCH, MAX_RULES = 500, 20, 200
USUAL_MINUTES = 180
LOGIN = re.compile(r"(?<=//)[^/\s]*@")
NO_ADDRESS = "Not imported: it has no web address"
TEMPLATE = "Not imported: its address is a template"
PASSWORD = "The name and password in its address. Set the header Authorization for its site in Settings"

_MINUTES = {"weeks": 10_080, "days": 1_440, "hours": 60, "minutes": 1, "seconds": 1 / 60}
_TEXT, _RESTOCK = "text_json_diff", "restock_diff"
# Only the fact is reported: the values may be secrets.
_LOST = {
    "headers": "Its request headers and cookies. Set those for its site in Settings",
    "proxy": "Its proxy",
    "notification_urls": "Where its notices went. Add a channel in Settings",
    "notification_muted": "That it was muted, so it gives you tasks",
    "subtractive_selectors": "The elements to remove. Ignore their lines on the row's page",
    "trigger_text": "The text that triggers a change, so every change is told",
    "text_should_not_be_present": "The text that blocks a change, so every change is told",
    "conditions": "Its conditions, so every change is told",
    "llm_intent": "Its intent for a model, so every change is told",
    "check_unique_lines": "Telling only of lines never seen before",
    "extract_text": "Extracting text by an expression",
    "extract_lines_containing": "Keeping only some lines",
    "sort_text_alphabetically": "Sorting its lines",
    "remove_duplicate_lines": "Removing duplicate lines",
    "ignore_status_codes": "Ignoring error statuses",
    "webdriver_js_execute_code": "Its script",
    "link_to_open": "The other address to open",
}


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def is_template(address: str) -> bool:
    return "{{" in address or "{%" in address


def _text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def _texts(value: object) -> list[str]:
    return list(filter(None, map(_text, value[:MAX_RULES] if isinstance(value, list) else [value])))


def _number(value: Any) -> float:
    try:
        return number if 0 < (number := float(value)) < 1e12 else 0
    except (TypeError, ValueError, OverflowError):
        return 0


def _minutes(settings: Settings) -> float:
    span = mapping(settings.get("time_between_check"))
    return _number(settings.get("minutes_between_check")) or sum(
        _number(span.get(unit)) * minutes for unit, minutes in _MINUTES.items()
    )


@dataclass(frozen=True)
class _Layers:
    """A watch's own settings, and those that it gets from its tags and from the whole installation."""

    own: Settings
    tags: list[Settings]
    application: Settings
    requests: Settings

    def rules(self, key: str) -> list[str]:
        lists = [
            self.own.get(key),
            *(tag.get(key) for tag in self.tags),
            self.application.get(f"global_{key}"),
        ]
        return list(dict.fromkeys(rule for one in lists for rule in _texts(one)))

    def has(self, key: str) -> bool:
        values = [self.own.get(key), *(tag.get(key) for tag in self.tags)]
        values.append(self.application.get(key) or self.application.get(f"global_{key}"))
        return any(map(_is_set, values))

    def timing(self) -> Settings:
        """Returns the settings that say when it is checked."""
        replacing, fallbacks = (
            [tag for tag in self.tags if tag.get("time_between_check_group_mode") == mode and _minutes(tag)]
            for mode in ("replace", "fallback")
        )
        is_own = _minutes(self.own) and not self.own.get("time_between_check_use_default")
        return [*replacing, *[self.own] * bool(is_own), *fallbacks, self.requests][0]


def _is_set(value: object) -> bool:
    """Says whether a setting does anything. An untouched form stores blank lines and blank steps."""
    if isinstance(value, list):
        kinds = (
            one.get("operation") or one.get("operator") if isinstance(one, dict) else one
            for one in value[:MAX_RULES]
        )
        return any(_text(kind) not in ("", "None", "Choose one", "Goto site") for kind in kinds)
    return bool(value) and value != "no-proxy"


def watches_of(main: Settings, watches: Settings, tags: Settings, restock: Settings) -> list[Watch]:
    """Takes the main file, and the newer files of each watch, tag and price watch by their ids."""
    application, requests = (
        mapping(mapping(main.get("settings")).get(part)) for part in ("application", "requests")
    )
    watches = watches or mapping(main.get("watching"))
    tags = {key: mapping(tag) for key, tag in {**mapping(application.get("tags")), **tags}.items()}
    check_count(len(watches))
    if len(tags) > MAX_TAGS:
        raise Refused(f"It holds more than {MAX_TAGS} tags.")
    patterns = {key: pattern for key, tag in tags.items() if (pattern := _url_pattern(tag))}
    found = []
    for number, (key, own) in enumerate(watches.items(), 1):
        own, address = mapping(own), _text(mapping(own).get("url"))[: 20 * MAX_TEXT]
        matching = (tag for tag, pattern in patterns.items() if fnmatchcase(address.lower(), pattern))
        its = (tags[tag] for tag in dict.fromkeys([*_texts(own.get("tags")), *matching]) if tag in tags)
        layers = _Layers(own, list(islice(its, MAX_TAGS_A_WATCH)), application, requests)
        watch = Watch(shorten(one_line(LOGIN.sub("", address)), 200) or f"Watch {number}")
        if _set_address(watch, address):
            _carry_over(watch, layers, mapping(mapping(restock.get(key)).get(_RESTOCK)))
        found.append(watch)
    return found


def _url_pattern(tag: Settings) -> str:
    pattern = _text(tag.get("url_match_pattern")).lower()[:MAX_TEXT]
    return f"*{pattern}*" if pattern and not set(pattern) & set("*?[") else pattern


def _set_address(watch: Watch, address: str) -> bool:
    watch.url = "" if is_template(address) else as_cell(address.removeprefix("source:"))
    if not watch.url:
        watch.left_out.append(TEMPLATE if is_template(address) else NO_ADDRESS)
        return False
    if address.startswith("source:"):
        watch.left_out.append("Comparing its source code, so its text is compared")
    if re.search("#[/!]", address):
        watch.left_out.append("The part of its address after #, so the page is read as it first opens")
    if LOGIN.search(address):
        watch.left_out.append(PASSWORD)
    return True


def _carry_over(watch: Watch, layers: _Layers, restock: Settings) -> None:
    own = layers.own
    title = _text(own.get("title"))
    watch.name = shorten(one_line(title or _text(own.get("page_title"))), MAX_TEXT)
    watch.is_named_by_page = not title or layers.has("extract_title_as_title")
    # Before tags had ids they were one text, which stays behind after an upgrade.
    older = [] if "tags" in layers.application else _text(own.get("tag"))[:MAX_TEXT].split(",")
    names = [_text(tag.get("title")) for tag in layers.tags] or older
    watch.tags = [shorten(one_line(name), MAX_TEXT) for name in names if name.strip()]
    watch.paused = bool(own.get("paused") or layers.application.get("all_paused"))
    watch.is_price = own.get("processor") == _RESTOCK or own.get("track_ldjson_price_data") == "accepted"
    watch.left_out += [
        *_set_timing(watch, layers),
        *(_set_prices(watch, layers, restock) if watch.is_price else _set_filters(watch, layers)),
        *(words for key, words in _LOST.items() if layers.has(key)),
    ]
    if own.get("processor") not in (None, "", _TEXT, _RESTOCK):
        watch.left_out.append("Comparing pictures, or by a plugin, so its text is compared")
    if own.get("fetch_backend") not in (None, "", "system", "html_requests"):
        watch.left_out.append(
            "Always using a browser. After `tholos add_browser`, one is used for a page that needs it"
        )
    if _is_set(own.get("browser_steps")) or own.get("method") not in (None, "", "GET"):
        watch.paused = True
        watch.left_out.append(
            "Its browser steps or its request method. It is paused, since it would read another page"
        )


def _set_timing(watch: Watch, layers: _Layers) -> Iterator[str]:
    timing = layers.timing()
    wanted = round(_minutes(timing) or USUAL_MINUTES)
    least, most = (int(span.total_seconds()) // 60 for span in (SHORTEST, LONGEST))
    watch.minutes = min(max(wanted, least), most)
    if watch.minutes != wanted:
        yield f"Its interval: checks are between {least} minutes and a year apart"
    if any(mapping(one.get("time_schedule_limit")).get("enabled") for one in (timing, layers.own)):
        yield "Its days and hours, so it is checked round the clock"


def _filters(layers: _Layers) -> list[str]:
    return layers.rules("include_filters") or layers.rules("css_filter")


def _set_filters(watch: Watch, layers: _Layers) -> Iterator[str]:
    if rules := _filters(layers):
        watch.select = filters.selector(rules)
        if not watch.select:
            yield f"The filter “{shorten(one_line(' and '.join(rules)), 200)}”, so the whole page is compared"
    for rule in layers.rules("ignore_text"):
        patterns = filters.line_patterns(rule)
        if len(watch.ignored) + len(patterns) > MAX_PATTERNS:
            yield f"Ignored lines beyond the first {MAX_PATTERNS}"
            break
        watch.ignored += [one for one in patterns if one not in watch.ignored]
        if not patterns:
            yield f"Ignoring “{shorten(one_line(rule), 200)}”"
    if any(layers.own.get(f"filter_text_{kind}") is False for kind in ("added", "removed", "replaced")):
        yield "Telling of only added, removed or replaced lines"


def _set_prices(watch: Watch, layers: _Layers, restock: Settings) -> Iterator[str]:
    usual = {"follow_price_changes": True, "in_stock_processing": "in_stock_only"}
    settings = restock or mapping(layers.own.get("restock_settings")) or usual
    if tag := next((tag for tag in layers.tags if tag.get("overrides_watch")), None):
        settings = mapping(tag.get("processor_config_restock_diff") or tag.get("restock_settings"))
    on_stock = {"in_stock_only": "restock", "all_changes": "any"}
    watch.on_stock = on_stock.get(_text(settings.get("in_stock_processing")), "")
    if settings.get("follow_price_changes"):
        below, above, percent = (
            _number(settings.get(f"price_change_{key}")) for key in ("min", "max", "threshold_percent")
        )
        watch.target = below or None
        if above or not below:
            watch.on_price = f"{int(percent)}%" if 1 <= percent < 100 else "any"
        if above:
            yield "Its upper price limit, so changes below it are told too"
    if _filters(layers):
        yield (
            "Its filter, since the price is found on the whole page. Point at it on the row's page if "
            "that goes wrong"
        )
