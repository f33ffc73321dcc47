import numpy as np
import pytest

from tests.service import servers
from tests.service.inline import InlineServer
from tests.service.servers import Server
from whytree.service.context import Service
from whytree.service.storage.migrate import upgrade


@pytest.fixture(scope="session", autouse=True)
def _backends(request):
    """With --postgres, each home folder gets a database and a place in S3 of its own."""
    if request.config.getoption("postgres"):
        postgres, s3 = request.getfixturevalue("postgres"), request.getfixturevalue("s3")
        upgrade(migrated := postgres.new_database())
        made = {}

        def backends_of(home, *, ready=False):
            if home not in made:
                url = postgres.new_database(like=migrated) if ready else postgres.new_database()
                made[home] = {"database_url": url, **s3.new_storage()}
            return made[home]

        servers.backends_of = backends_of


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The service in this process, which most tests share."""
    with InlineServer(tmp_path_factory.mktemp("service") / "home") as running:
        yield running
        assert "Traceback" not in running.output, running.output


@pytest.fixture(scope="session")
def real_server(server):
    """gunicorn and real children, on the home of `server`, which runs the trainings of both."""
    with Server(server.home, "--no-worker") as running:
        yield running
        assert "Traceback" not in running.output, running.output


@pytest.fixture(scope="session")
def cramped(tmp_path_factory):
    """A server with small limits and no worker, so its jobs stay queued."""
    limits = {
        "max_upload_bytes": 5000,
        "max_columns": 6,
        "max_batch_rows": 3,
        "max_batch_bytes": 2000,
        "max_body_bytes": 500,
        "max_model_bytes": 1000,
    }
    with InlineServer(tmp_path_factory.mktemp("cramped") / "home", worker=False, **limits) as running:
        yield running


@pytest.fixture(scope="session")
def loan_csv(worked):
    return (worked / "loan.csv").read_bytes()


@pytest.fixture(scope="session")
def loans(server, loan_csv):
    """The loan table's id."""
    return server.upload(loan_csv, name="loan")


@pytest.fixture(scope="session")
def loan(server, loans):
    """The name of a model with one version, which tests must leave as it is."""
    return server.train(loans)["model"]


@pytest.fixture(scope="session")
def noise_csv():
    """A table with nothing to learn: its full tree has thousands of leaves."""
    cells = np.random.default_rng(0).integers(0, 10**6, (20_000, 9))
    cells[:, -1] %= 2
    return ("a,b,c,d,e,f,g,h,decision\n" + "\n".join(",".join(map(str, row)) for row in cells)).encode()


@pytest.fixture
def service(server):
    service = Service(server.settings)
    yield service
    service.close()
