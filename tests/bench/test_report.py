import lxml.html
import pytest
from django.core.management import CommandError

from bench import results
from tests.bench.samples import result

HOSTILE = '"></pre></title><script>alert(1)</script><img src=//evil.test>'


@pytest.fixture
def report(command, tmp_path):
    def page(*files):
        paths = [tmp_path / f"{number}.jsonl" for number, _ in enumerate(files)]
        for path, lines in zip(paths, files, strict=True):
            results.rewrite(path, lines)
        command("bench_report", *paths, "--out", tmp_path / "report.html")
        return lxml.html.parse(tmp_path / "report.html").getroot()

    return page


def rows(page, label):
    found = page.xpath("//*[@aria-label=$label]//tbody/tr", label=label)
    return [[cell.text_content().split()[-1] for cell in row] for row in found]


def test_models_stand_side_by_side_and_a_difference_links_to_its_transcript(report):
    failed = {
        "failed_assertions": [{"type": "max_steps", "n": 1, "found": "It took 2 steps."}],
        "messages": [{"role": "assistant", "content": "I dawdled."}],
    }
    page = report(
        [result("a", True), result("b", False, **failed), result("c", False, category="ask")],
        [result(id, id != "c", model="large", category="ask" if id == "c" else "notes") for id in "abc"],
    )
    assert rows(page, "Scores by category") == [["ask", "0/1", "0/1"], ["notes", "1/2", "2/2"]]
    assert page.xpath("//rect[@class='bar']/@width") == ["0.0%", "0.0%", "50.0%", "100.0%"]
    assert rows(page, "Scenarios on which they differ") == [["b", "fail", "pass"]]
    [link] = page.xpath("//a/@href")
    shown = page.get_element_by_id(link.removeprefix("#")).text_content()
    assert all(text in shown for text in ('{"type": "max_steps", "n": 1}', "It took 2 steps.", "I dawdled."))
    assert "don’t cover the same" not in page.text_content()


def test_outages_repeats_and_uneven_files_are_told_apart(report):
    repeated = [
        result("a", True),
        result("a", False, attempt=2),
        result("b", True),
        result("b", True, attempt=2),
    ]
    text = " ".join(report(repeated, [result("a", True), result("b", None)]).text_content().split())
    assert "1 of 2 50% (9–91%) pass all 2 times. Of 4 attempts, 3 passed." in text
    assert "1 of 1 100%" in text
    assert "Not scored, after a server outage or an interruption: 1 scenario." in text
    assert "don’t cover the same scenarios" in text


def test_every_text_stays_text_and_the_page_loads_nothing(report):
    texts = dict.fromkeys(("category", "about", "error"), HOSTILE) | {
        "failed_assertions": [{"type": HOSTILE, "found": HOSTILE}, HOSTILE],
        "messages": [{"role": role, "content": f"{HOSTILE}\ud800"} for role in ("system", "user", HOSTILE)],
    }
    page = report([result(HOSTILE, False, model=HOSTILE, **texts)], [result(HOSTILE, True)])
    assert page.xpath("//script | //img | //link | //*[@src]") == []
    assert all(link.startswith("#") for link in page.xpath("//@href"))
    assert "url(" not in page.findtext(".//style")
    assert sum(HOSTILE in pre.text for pre in page.iter("pre")) == 5


def test_a_file_with_nothing_scored_is_refused_and_results_are_never_overwritten(report, command, tmp_path):
    with pytest.raises(CommandError, match="no scored result"):
        report([result("a", None)])
    with pytest.raises(CommandError, match="would take the place"):
        command("bench_report", tmp_path / "0.jsonl", "--out", tmp_path / "0.jsonl")
    with pytest.raises(CommandError, match="Can't read"):
        command("bench_report", tmp_path / "none.jsonl", "--out", tmp_path / "report.html")
