"""docs/tutorial.md, followed step by step from its own text."""

import re

from tests.service.console.visitors import Tab
from tests.service.inline import InlineServer
from tests.support.console_blocks import blocks
from tests.support.tutorial import TABLE, TEXT, Reader, add_other_models, made_up_table


def test_the_table_is_the_one_that_the_page_shows():
    assert TABLE.read_text(encoding="utf-8") == made_up_table()
    assert made_up_table().startswith(blocks("csv", TEXT)[0])


def test_the_steps_lead_to_a_letter_of_one_page(browser, tmp_path):
    with InlineServer(tmp_path / "home") as server, Tab(browser, server) as tab:
        add_other_models(server)
        reader = Reader(tab.sign_in().page)
        reader.follow(on_picture=lambda file: None)
        [decision] = server.all_items("/decisions", reference="A-1001")
        [letter] = server.all_items(f"/decisions/{decision['decision_id']}/notices")
        assert (letter["outcome"], letter["warnings"]) == ("default", [])
        assert "declined" in letter["text"]
        assert len(re.findall(rb"/Type /Page\b", reader.printed_letter())) == 1
        assert "Traceback" not in server.output, server.output
