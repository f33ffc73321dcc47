import pytest

from benchmarks.serving.tricks import SOURCE, SWITCHES


@pytest.mark.parametrize("trick", SWITCHES)
def test_each_speed_trick_can_still_be_switched_off_to_be_priced(trick):
    for edit in SWITCHES[trick]:
        assert (SOURCE / edit.file).read_text(encoding="utf-8").count(edit.on) == 1
