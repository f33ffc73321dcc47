import threading
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.service.alerts.receivers import SECRET
from tests.service.servers import eventually, ok
from whytree.core.problems import InputError
from whytree.service.events.delivery import PAUSES, deliver_due, forget_old_events
from whytree.service.events.outbox import emit
from whytree.service.events.receiver import Receiver, receiver_of
from whytree.service.server.startup import prepare_storage
from whytree.service.settings import Settings

pytestmark = pytest.mark.database


def announce(service, kind="test.made"):
    with service.db.write() as connection:
        emit(connection, kind, {"name": "贷款"})


def deliver(service, **settings):
    deliver_due(service.db, Receiver(replace(service.settings, **settings)))


def test_jobs_and_moves_are_announced_without_notes(server, service, inbox, loan_csv):
    dataset = server.upload(loan_csv)
    model = server.train(dataset)["model"]
    with server.holds.on("trainings"):
        job = ok(server.submit(dataset), 202)
        ok(server.api.post(f"/trainings/{job['id']}/cancel"))
    ok(server.api.put(f"/models/{model}/aliases/trial", json={"version": 1, "note": "private"}))
    deliver(service)
    assert inbox.types() == ["alias.promoted", "training.succeeded", "training.cancelled", "alias.promoted"]
    assert inbox.taken[2]["data"] == {"id": job["id"], "model": job["model"], "version": None}
    moved = {"model": model, "alias": "trial", "from_version": None, "to_version": 1, "forced": False}
    assert inbox.taken[3]["data"] == moved
    assert server.count("events") == 0


def test_a_refused_event_is_sent_again_under_its_id_and_no_redirect_is_followed(service, inbox, clock):
    inbox.answers = [500, 307]
    announce(service)
    for attempts, pause in enumerate(PAUSES[1:4], 1):
        deliver(service)
        assert len(inbox.posts) == attempts
        clock.ahead += timedelta(seconds=min(pause, 60))
    assert [event["data"] for event in inbox.taken] == [{"name": "贷款"}]
    assert set(inbox.posts) == {("/hook", inbox.posts[0][1])}


def test_an_event_is_given_up_at_last_and_counted(server, service, clock):
    class Down:
        timeout_seconds, attempts = 1, 0

        def post(self, *_):
            self.attempts += 1
            return "ConnectError"

    announce(service)
    receiver = Down()
    for pause in (*PAUSES, 86400, 86400):
        deliver_due(service.db, receiver)
        deliver_due(service.db, receiver)
        clock.ahead += timedelta(seconds=pause)
    assert receiver.attempts == len(PAUSES) + 1
    assert 'webhooks{state="given_up"} 1.0' in server.api.get("http://127.0.0.1/metrics").text


def test_a_slow_receiver_holds_up_no_write_and_no_other_worker(server, service, inbox):
    inbox.answers = ["trickle"]
    announce(service, "test.first")
    stuck = threading.Thread(target=deliver, args=(service,), kwargs={"webhook_timeout_seconds": 600})
    stuck.start()
    eventually(lambda: inbox.posts)
    announce(service, "test.second")
    deliver(service)
    assert inbox.types() == ["test.second"]
    assert stuck.is_alive()
    inbox.release.set()
    stuck.join()
    assert server.count("events") == 1


def test_an_answer_that_trickles_is_cut_off(inbox):
    inbox.answers = ["trickle"]
    receiver = Receiver(Settings(**inbox.settings, webhook_timeout_seconds=1))
    assert receiver.post("msg_1", "{}") == "no answer within 1 s"


def test_with_no_address_events_do_not_pile_up(server, service, clock):
    assert receiver_of(Settings()) is None
    announce(service)
    clock.ahead += timedelta(hours=2)
    forget_old_events(service.db, has_receiver=True)
    assert server.count("events") == 1
    forget_old_events(service.db, has_receiver=False)
    assert server.count("events") == 0


@pytest.mark.parametrize(
    ("url", "secret", "named"),
    [
        ("127.0.0.1/hook", SECRET, "URL"),
        ("ftp://127.0.0.1/hook", SECRET, "URL"),
        ("http://127.0.0.1:99999", SECRET, "URL"),
        ("http://127.0.0.1/hook", "", "SECRET"),
        ("http://127.0.0.1/hook", "whsec_c2hvcnQ=", "SECRET"),
        ("http://127.0.0.1/hook", "these are words, and not a secret in base64 at all", "SECRET"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_the_start(tmp_path, url, secret, named):
    with pytest.raises(InputError, match=f"WHYTREE_WEBHOOK_{named}"):
        prepare_storage(Settings(home=tmp_path, webhook_url=url, webhook_secret=secret))
