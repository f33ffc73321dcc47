import re

from tests.service.servers import KEY, new_name
from tests.support.console_blocks import ROOT, blocks
from whytree.service.client import Client


def test_the_letter_and_the_record_are_as_the_manual_shows(server, tmp_path, monkeypatch):
    (tmp_path / "service").symlink_to(ROOT / "service")
    monkeypatch.chdir(tmp_path)
    letter, record = (
        (ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("notices.md", "decisions.md")
    )
    model, printed = new_name(), []
    with Client(url=server.url, key=KEY) as client:
        for page, examples in ((letter, 1), (record, 2)):
            printed.clear()
            source = "\n".join(blocks("python", page)[:examples]).replace('"loan"', repr(model))
            # The server is shared, and each page expects its reference to be new.
            reference = new_name()
            exec(source.replace("application-17", reference), {"client": client, "print": printed.append})
            shown = " ".join(blocks("text", page)[0].replace("application-17", reference).split())
            output = " ".join(" ".join(map(str, printed)).split())
            assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), output), output
