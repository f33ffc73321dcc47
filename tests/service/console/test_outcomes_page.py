"""A file of outcomes, sent from a real browser."""

from tests.service.servers import REFUSED, ok


def test_a_file_is_sent_and_its_bad_rows_are_shown(server, tab, loans, tmp_path):
    model = server.train(loans, adverse="reject")["model"]
    ok(server.predict(model, REFUSED, "A-1"))
    tab.page.goto(f"/console/models/{model}/outcomes")
    for content, said in (
        ("id,what\nA-1,reject\n", "no 'outcome'"),
        ("reference,outcome\nA-1,reject\nA-2,reject\n", "Row 2"),
    ):
        (file := tmp_path / "seen.csv").write_text(content)
        tab.page.set_input_files("[name=file]", file)
        tab.page.click("#file button")
        tab.page.wait_for_selector(f'#file :text("{said}")', timeout=15_000)
    tab.errors[:] = [each for each in tab.errors if "422" not in each]
    tab.check()
    assert tab.page.inner_text("#file dd") == "1"
