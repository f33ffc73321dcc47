import threading
import time
from concurrent.futures import ThreadPoolExecutor

from whytree.service.storage.group_commit import GroupCommit


def test_each_writer_returns_after_its_own_commit_and_shares_only_that_commits_failure():
    committed, failed, sizes, alone = [], [], [], threading.Lock()

    def commit(rows):
        assert alone.acquire(blocking=False)
        time.sleep(0.001)
        sizes.append(len(rows))
        fails = len(sizes) % 3 == 0
        (failed if fails else committed).extend(rows)
        alone.release()
        if fails:
            raise OSError

    def write(number):
        rows = [(number, row) for row in range(1 + number % 3)]
        try:
            together.write(rows)
        except OSError:
            assert set(rows) <= set(failed)
        else:
            assert set(rows) <= set(committed)
        return rows

    together = GroupCommit(commit, most_rows=8)
    with ThreadPoolExecutor(12) as threads:
        written = [row for rows in threads.map(write, range(200)) for row in rows]
    assert sorted(committed + failed) == written
    assert failed and 3 < max(sizes) <= 8
