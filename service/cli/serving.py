"""`whytree serve` and `whytree worker`. Imports wait until a command runs, to keep the others quick."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from whytree.core.problems import InputError


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 picks one.")
@click.option("--workers", type=click.IntRange(1), help="Web processes.  [default: one a core, up to 4]")
@click.option("--no-worker", is_flag=True, help="Leave trainings to a separate `whytree worker`.")
@click.option("--demo", is_flag=True, help="Train examples; show a refusal, a referral and a letter.")
def serve(host: str, port: int, workers: int | None, no_worker: bool, demo: bool) -> None:
    """Run the service: the HTTP API and a training worker."""
    from whytree.service.server.startup import prepare_to_serve
    from whytree.service.server.supervisor import Supervisor, listen
    from whytree.service.settings import Settings
    from whytree.service.telemetry.logs import configure_logging

    if demo and no_worker:
        raise click.UsageError("--demo trains a model, so it cannot go with --no-worker.")
    if demo:
        os.environ.setdefault("WHYTREE_ACCESS_LOG", "false")  # Its lines would bury what the demo prints.
    configure_logging()
    with _plain_errors():
        settings = Settings.from_environment()
        listener = listen(
            host, port, " With make, that is `make demo PORT=0`, which picks a free one." if demo else ""
        )
        key = prepare_to_serve(settings)
        if key.is_new:
            click.echo(f"Admin key: {key.secret}")
        if key.file is not None:
            click.echo(f"The admin key is kept in {key.file}")
        web_workers = workers or min(os.cpu_count() or 1, 4)
        # The demo's first tree needs few of the kernels, and should not wait for the rest.
        supervisor = Supervisor(
            listener, web_workers=web_workers, with_worker=not no_worker, compile_ahead=not demo
        )
        try:
            if supervisor.wait_until_ready():
                click.echo(
                    f"whytree is serving at {supervisor.url} (the console; API docs: {supervisor.url}/docs)"
                )
                if demo:
                    threading.Thread(
                        target=_run_demo, args=(settings.database, supervisor.url, key.secret), daemon=True
                    ).start()
                supervisor.run()
        finally:
            supervisor.shut_down(settings.drain_seconds)


@click.command()
def worker() -> None:
    """Run trainings, beside `whytree serve --no-worker`."""
    from whytree.service.server.startup import prepare_storage
    from whytree.service.server.worker import run_worker
    from whytree.service.settings import Settings
    from whytree.service.telemetry.logs import configure_logging

    configure_logging()
    with _plain_errors():
        settings = Settings.from_environment()
        prepare_storage(settings)
    click.echo("whytree is waiting for trainings")
    run_worker(settings)


def _run_demo(database_url: str, url: str, key: str) -> None:
    from whytree.service.client import ServiceError
    from whytree.service.console.sign_in import sign_in_link
    from whytree.service.demo.tour import run

    try:
        run(url, key, url + sign_in_link(database_url, key))
    except ServiceError as error:
        click.echo(f"The demo stopped. {error}", err=True)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, ChildProcessError) as error:
        raise click.ClickException(str(error)) from error
