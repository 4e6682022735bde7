import json
import math
import re
from html.parser import HTMLParser

import pytest
from rich.table import Table

from myra_bench.report.figures import Plot, Series, Waterfall
from myra_bench.report.files import Report, Section
from myra_bench.stats import Spread
from myra_service.errors import SetupError

HOSTILE = '"></svg><script src="x">é&{{ 7 }}'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def written(tmp_path):
    table = Table(HOSTILE, title=HOSTILE, caption=HOSTILE)
    table.add_row(HOSTILE)
    figures = [
        Plot(HOSTILE, HOSTILE, HOSTILE, [Series(HOSTILE, [(1, 2), (2, math.inf)]), Series("b", [], "steps")]),
        Waterfall(HOSTILE, (HOSTILE, "last"), {HOSTILE: (5, math.inf)}),
        Plot("Nothing came", "x", "y", [Series("a", [(math.inf, math.nan)], "dots")]),
    ]
    report = Report(tmp_path / "r.json", tmp_path / "r.html", setup={HOSTILE: HOSTILE})
    report.add(Section("latency", HOSTILE, Spread.of([1.5, math.inf]), table, figures))
    return tmp_path


def test_text_stays_text_and_the_page_loads_nothing(written):
    source = (written / "r.html").read_text(encoding="utf-8")
    page = Page(source)
    assert page.texts.count(HOSTILE) == 14
    assert "svg" in page.tags and not page.tags & {"script", "link", "img"}
    assert not page.attributes & {"src", "href"}
    assert "never" in page.texts and not re.search(r"\b(inf|nan)\b|url\(", source)


def test_the_json_is_strict_and_names_the_hardware(written):
    report = json.loads((written / "r.json").read_bytes(), parse_constant=pytest.fail)
    assert report["latency"] == {"count": 2, "p50_ms": 1.5, "p95_ms": None}
    assert report["host"]["cores"] >= 1 and "ctranslate2" in report["host"]["versions"]


@pytest.mark.parametrize(("json_name", "html_name"), [("no/r.json", "r.html"), ("r.json", "."), ("r", "r")])
def test_a_bad_place_is_refused_before_the_run(tmp_path, json_name, html_name):
    with pytest.raises(SetupError, match=r"Cannot write|both name"):
        Report(tmp_path / json_name, tmp_path / html_name)
