"""tritonclient and MLflow's client code, unchanged, get the API's answers and leave the API's record."""

import gzip
import json
import os
import re
import shutil
import struct
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import event
from tritonclient import http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype, triton_to_np_dtype
from werkzeug.test import Client

from tests.service.servers import KEY, REFUSED, environment, eventually, new_name, ok, refusal
from whytree.service.app import create_app
from whytree.service.decisions.record import DECISIONS_PER_COMMIT
from whytree.service.predictions.batch_answers import LARGE_BYTES, LARGE_ROWS

ROWS = [
    REFUSED,
    {"owns_house": "yes", "monthly_income": 9000.5},
    {"owns_house": "no", "monthly_income": None},
    {"owns_house": None, "monthly_income": 8000},
    {"owns_house": '船 ],"explanation":', "monthly_income": 100},
]
PROTOCOLS = ["v2", "mlflow"]


@pytest.fixture(scope="module")
def mlflow():
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    import mlflow.deployments
    import mlflow.utils.proto_json_utils

    return mlflow


@pytest.fixture
def client(server):
    with closing(triton.InferenceServerClient(server.url.removeprefix("http://"))) as connected:
        yield connected


@pytest.fixture(scope="module")
def dated(server):
    """A regression that tests a date, a number and a flag."""
    lines = [
        f"2024-0{month}-01,{x},{flag},{month * 100 + x * 50 + (flag == 'true') * 7.5}"
        for month in (1, 5)
        for x in (0, 0.2)
        for flag in ("true", "false")
    ]
    dataset = server.upload("\n".join(["day,x,flag,y", *lines * 3]).encode())
    params = {"min_samples_leaf": 1}
    return server.train(dataset, "y", task="regression", params=params, validation=None)["model"]


def bearer():
    """A new one each time, since tritonclient adds its own headers to those it is given."""
    return {"Authorization": f"Bearer {KEY}"}


def inputs_of(columns, binary=True):
    return [
        triton.InferInput(name, list(cells.shape), np_to_triton_dtype(cells.dtype)).set_data_from_numpy(
            cells, binary_data=binary
        )
        for name, cells in columns.items()
    ]


def columns_of(rows, shape=(-1,)):
    return {
        "owns_house": np.array([row["owns_house"] or "" for row in rows], object).reshape(shape),
        "monthly_income": np.array([row["monthly_income"] for row in rows], float).reshape(shape),
    }


def tensors_of(rows):
    return [
        {
            "name": name,
            "shape": [len(rows)],
            "datatype": "FP64" if name == "monthly_income" else "BYTES",
            "data": [row[name] for row in rows],
        }
        for name in rows[0]
    ]


def request_of(protocol, model, rows, **options):
    if protocol == "v2":
        return f"/v2/models/{model}/infer", {"inputs": tensors_of(rows), "parameters": options}
    return f"/mlflow/{model}/invocations", {"dataframe_records": rows, "params": options}


def ask(server, protocol, model, rows, headers=None, **options):
    path, body = request_of(protocol, model, rows, **options)
    return server.api.post(server.url + path, json=body, headers=headers)


def ids_in(response):
    reply = ok(response)
    if "decisions" in reply:
        return [each["decision_id"] for each in reply["decisions"]]
    return next(each["data"] for each in reply["outputs"] if each["name"] == "decision_id")


def what_ifs(server, model, rows, **options):
    return [ok(server.predict(model, row, record=False, **options)) for row in rows]


def test_tritonclient_reads_health_and_metadata(server, client, loan):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.get_server_metadata(bearer())["extensions"] == ["binary_tensor_data"]
    ready = [client.is_model_ready(loan, version, bearer()) for version in ("", "1", "production", "9")]
    assert ready == [True, True, True, False]
    metadata = client.get_model_metadata(loan, headers=bearer())
    assert metadata == client.get_model_metadata(loan, "1", bearer())
    assert metadata["versions"] == ["1"]
    blanks = {
        each["name"]: np.array(
            ["" if each["datatype"] == "BYTES" else np.nan], triton_to_np_dtype(each["datatype"])
        )
        for each in metadata["inputs"]
    }
    outputs = client.infer(loan, inputs_of(blanks), headers=bearer()).get_response()["outputs"]
    assert [(each["name"], each["datatype"], each["shape"]) for each in outputs] == [
        (each["name"], each["datatype"], [abs(size) for size in each["shape"]])
        for each in metadata["outputs"]
    ]
    with pytest.raises(InferenceServerException, match=r"\[404\] There is no model 'absent'"):
        client.get_model_metadata("absent", headers=bearer())


@pytest.mark.parametrize(
    ("binary", "shape", "compression", "options"),
    [
        (True, (-1,), None, {}),
        (True, (-1, 1), "gzip", {"lang": "zh", "explain": "full"}),
        (False, (-1,), "deflate", {"explain": "none"}),
        (False, (-1, 1), None, {}),
    ],
)
def test_tritonclient_gets_the_apis_answers(server, client, loan, binary, shape, compression, options):
    result = client.infer(
        loan,
        inputs_of(columns_of(ROWS, shape), binary),
        "1",
        request_id="mine",
        timeout=10**6,
        headers=bearer(),
        parameters=options,
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    )
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("mine", "1")
    classes = [each.decode() for each in result.as_numpy("classes")]
    for row, expected in enumerate(what_ifs(server, loan, ROWS, **options)):
        assert result.as_numpy("prediction")[row].decode() == expected["prediction"]
        assert (
            dict(zip(classes, result.as_numpy("probabilities")[row], strict=True))
            == expected["probabilities"]
        )
        assert json.loads(result.as_numpy("explanation")[row]) == expected["explanation"]
        assert json.loads(result.as_numpy("warnings")[row]) == expected["warnings"]
        recorded = ok(server.api.get(f"/decisions/{result.as_numpy('decision_id')[row].decode()}"))
        assert recorded["features"]["monthly_income"] == ROWS[row]["monthly_income"]


def test_only_the_outputs_asked_for_come_and_each_as_asked(server, client, loan):
    inputs = inputs_of(columns_of([REFUSED]))
    outputs = [triton.InferRequestedOutput("probabilities"), triton.InferRequestedOutput("prediction", False)]
    result = client.infer(loan, inputs, outputs=outputs, headers=bearer())
    assert [(each["name"], "data" in each) for each in result.get_response()["outputs"]] == [
        ("probabilities", False),
        ("prediction", True),
    ]
    assert (result.as_numpy("prediction").tolist(), result.as_numpy("probabilities").sum()) == (["reject"], 1)
    before = server.count("decisions")
    for wrong in (
        triton.InferRequestedOutput("score"),
        triton.InferRequestedOutput("prediction", class_count=2),
    ):
        with pytest.raises(InferenceServerException, match=f"tensor '{wrong.name()}'"):
            client.infer(loan, inputs, outputs=[wrong], headers=bearer())
    assert server.count("decisions") == before


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"])
def test_a_number_is_compared_as_it_prints(server, client, dated, dtype, binary):
    """The threshold is 0.1. The nearest FP32 is above it, and the nearest FP16 below, but both mean 0.1."""
    x = np.array([0.1] if dtype[0] == "f" else [np.iinfo(dtype).min or np.iinfo(dtype).max], dtype)
    columns = {"day": np.array(["2024-05-01"], object), "x": x, "flag": np.array([True])}
    result = client.infer(dated, inputs_of(columns, binary), headers=bearer())
    [step] = [it for it in json.loads(result.as_numpy("explanation")[0])["path"] if it["feature"] == "x"]
    assert step["actual"] == float(str(x[0]))
    assert result.as_numpy("prediction").tolist() == [517.5 if float(str(x[0])) > 0.1 else 507.5]


def post_binary(server, model, tensor, content, length=None):
    tensor = {"shape": [1], "parameters": {"binary_data_size": len(content)}} | tensor
    others = [each for each in tensors_of([REFUSED]) if each["name"] != tensor["name"]]
    header = json.dumps({"inputs": [*others, tensor]}).encode()
    headers = {"Inference-Header-Content-Length": length or str(len(header))}
    return server.api.post(f"{server.url}/v2/models/{model}/infer", content=header + content, headers=headers)


def test_a_body_may_name_its_model_as_kserves_client_does(server, loan):
    path, body = request_of("v2", loan, [REFUSED])
    reply = ok(server.api.post(server.url + path, json=body | {"id": "1", "model_name": loan}))
    assert reply["outputs"][0]["data"] == ["reject"]
    message = refusal(server.api.post(server.url + path, json=body | {"model_name": "other"}), 400)
    assert loan in message and "'other'" in message


@pytest.mark.parametrize("width", [1, 2])
def test_one_tensor_may_hold_every_feature_in_order(server, client, width):
    lines = ["a,b,y", *["0.1,5,n", "0.2,5,y"] * 3]
    model = server.train(
        server.upload("\n".join(lines).encode()),
        "y",
        algorithm="c45",
        ignore=["b"][: 2 - width],
        validation=None,
    )["model"]
    matrix = np.array([[0.1, 5], [0.2, 5]], np.float32)[:, :width]
    for binary in (True, False):
        result = client.infer(model, inputs_of({"input-0": matrix}, binary), headers=bearer())
        assert result.as_numpy("prediction").astype(str).tolist() == ["n", "y"]

    def post(**changes):
        tensor = {"name": "input-0", "shape": [2, width], "datatype": "FP32", "data": matrix.tolist()}
        return server.api.post(f"{server.url}/v2/models/{model}/infer", json={"inputs": [tensor | changes]})

    assert ok(post())["outputs"][0]["data"] == ["n", "y"]
    assert "in order, are" in refusal(post(shape=[1, 3], data=[1, 2, 3]), 400)
    assert "named as one column" in refusal(post(name="a", shape=[1, 2], data=[1, 2]), 400)
    for fault in ({"shape": [2, 2], "data": [[1], [2, 3, 4]]}, {"shape": [2, 10**15]}, {"shape": [2, 0]}):
        assert "'input-0'" in refusal(post(**fault), 400)


@pytest.mark.parametrize("check", ["ping", "health"])
def test_mlflows_health_checks_say_whether_the_model_can_answer(server, loan, check):
    assert ok(server.api.get(f"{server.url}/mlflow/{loan}/{check}"))["ready"]
    refusal(server.api.get(f"{server.url}/mlflow/absent/{check}"), 404)


def test_bf16_is_read(server, loan):
    tensor = {"name": "monthly_income", "datatype": "BF16"}
    [decision] = ids_in(post_binary(server, loan, tensor, struct.pack("<f", 4224)[2:]))
    assert ok(server.api.get(f"/decisions/{decision}"))["features"]["monthly_income"] == 4224


@pytest.mark.parametrize(
    "fault",
    [
        *({"shape": shape} for shape in ([], [1, 2], [1, 1, 1], [2], [-1], ["1"], 1, None)),
        *({"datatype": datatype} for datatype in ("FP128", "BYTES", "BOOL", None, ["FP64"])),
        *({"data": data} for data in ([], [1, 2], ["4200"], [True], [[1]], [{}], 4200, None)),
        {"shape": [2], "data": [1, 2]},
        {"datatype": "INT64", "data": [0.5]},
        {"datatype": "BYTES", "data": ["much"]},
        {"datatype": "BYTES", "data": {"1": 1}},
        {"datatype": "BOOL", "data": [True]},
    ],
    ids=str,
)
def test_a_wrong_shape_or_type_names_the_tensor(server, loan, fault):
    house, income = tensors_of([REFUSED])
    response = server.api.post(
        f"{server.url}/v2/models/{loan}/infer", json={"inputs": [house, income | fault]}
    )
    assert "'monthly_income'" in refusal(response, 400)


def test_wrong_bytes_name_the_tensor(server, loan):
    text, number = {"name": "owns_house", "datatype": "BYTES"}, {"name": "monthly_income", "datatype": "FP64"}
    faults = [(text, content) for content in (b"", b"\2\0", b"\3\0\0\0no", b"\1\0\0\0no", b"\1\0\0\0\xff")]
    faults += [(number, bytes(4)), (number, struct.pack("<d", np.inf))]
    faults += [(number | {"parameters": {"binary_data_size": size}}, bytes(8)) for size in (9, -8, "8")]
    for tensor, content in faults:
        assert repr(tensor["name"]) in refusal(post_binary(server, loan, tensor, content), 400)
    short = number | {"parameters": {"binary_data_size": 8}}
    assert "no tensor's" in refusal(post_binary(server, loan, short, bytes(9)), 400)
    for length in ("0", "x", "99999"):
        assert "Inference-Header" in refusal(post_binary(server, loan, number, bytes(8), length), 400)


def test_mlflows_payloads_get_the_apis_answers(server, loan, mlflow):
    dump, frame = mlflow.utils.proto_json_utils.dump_input_data, pd.DataFrame(ROWS)
    payloads = [
        dump(frame),
        dump(frame.to_dict("records"), "dataframe_records"),
        dump(ROWS, "instances"),
        dump(ROWS),
        dump(columns_of(ROWS)),
        dump(columns_of(ROWS, (-1, 1))),
    ]
    requests = [(payload, "application/json") for payload in payloads]
    requests += [(frame.to_csv(), "text/csv"), (frame.to_csv(index=False), "text/csv; charset=utf-8")]
    expected = what_ifs(server, loan, ROWS)
    for content, media_type in requests:
        url = f"{server.url}/mlflow/{loan}/invocations"
        response = server.api.post(url, content=content, headers={"Content-Type": media_type})
        reply = mlflow.deployments.PredictionsResponse.from_json(response.text)
        assert reply.get_predictions()[0].tolist() == [each["prediction"] for each in expected]
        assert [each | {"decision_id": None} for each in reply["decisions"]] == expected
        assert ok(server.api.get(f"/decisions/{ids_in(response)[0]}"))["features"] == REFUSED


def test_mlflows_dates_params_and_rows_without_names(server, dated, mlflow):
    rows = [{"day": "2024-05-01", "x": 0.2, "flag": True}, {"day": None, "x": 0, "flag": False}]
    frame, params = pd.DataFrame(rows), {"version": 1, "lang": "zh", "record": False}
    expected = what_ifs(server, dated, rows, lang="zh")
    cells = frame.to_numpy()
    for data in (frame, frame.assign(day=pd.to_datetime(frame["day"])), cells, pd.DataFrame(cells)):
        content = mlflow.utils.proto_json_utils.dump_input_data(data, params=params)
        reply = ok(server.api.post(f"{server.url}/mlflow/{dated}/invocations", content=content))
        assert reply == {"predictions": [each["prediction"] for each in expected], "decisions": expected}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ([], "exactly one"),
        ({"inputs": [], "instances": []}, "exactly one"),
        ({"inputs": [1, 2]}, "list of rows"),
        ({"inputs": [["no", 4200]]}, "features, in order"),
        ({"inputs": {}}, "a tensor for each"),
        ({"inputs": {"owns_house": ["no"], "monthly_income": [1, 2]}}, "'monthly_income' has 2 rows"),
        (
            {"inputs": {"owns_house": ["no"], "monthly_income": [[1, 2]]}},
            "'monthly_income' must have the shape",
        ),
        ({"inputs": REFUSED | {"monthly_income": "much"}}, "'monthly_income' must be a finite number"),
        ({"inputs": REFUSED, "params": {"colour": "red"}}, "colour"),
        ({"inputs": REFUSED, "params": {"lang": ["en"]}}, "'lang'"),
        ({"inputs": REFUSED, "params": 1}, "`params`"),
        ({"dataframe_split": {"columns": ["a", "a"], "data": [[1, 2]]}}, "'a' is sent twice"),
        ({"dataframe_split": {"columns": ["a"], "data": [[1], [1, 2]]}}, "Row 2 has 2 values"),
        ({"dataframe_split": {"columns": [{}], "data": [[1]]}}, "`columns`"),
        ({"dataframe_split": []}, "`dataframe_split`"),
        (b"", "empty"),
        (b"\xff", "UTF-8"),
        (b'owns_house,monthly_income\n"no,1\n', "not CSV"),
        (b"owns_house,monthly_income\nno,4,200\n", "Row 1 has 3 values"),
    ],
    ids=str,
)
def test_a_bad_invocation_is_told_its_cause(server, loan, body, cause):
    sent = (
        {"content": body, "headers": {"Content-Type": "text/csv"}} if type(body) is bytes else {"json": body}
    )
    assert cause in refusal(server.api.post(f"{server.url}/mlflow/{loan}/invocations", **sent), 400)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_one_bad_row_refuses_all_and_records_none(server, loan, protocol):
    before, sound = server.count("decisions"), [REFUSED | {"case": "a"}] * (DECISIONS_PER_COMMIT + 1)
    for bad, options in [
        ({"owns_house": "boat"}, {"strict": True}),
        ({"monthly_income": None}, {"strict": True}),
        ({"case": "a\nb"}, {}),
    ]:
        response = ask(server, protocol, loan, [*sound, sound[0] | bad], reference_column="case", **options)
        assert f"Row {len(sound) + 1}:" in refusal(response, 400)
    assert server.count("decisions") == before


def test_a_row_too_deep_to_record_refuses_all(server, loan):
    before, deep = server.count("decisions"), json.loads("[" * 300 + "]" * 300)
    rows = [REFUSED] * DECISIONS_PER_COMMIT + [REFUSED | {"note": deep}]
    assert "nested" in refusal(ask(server, "mlflow", loan, rows), 400)
    assert server.count("decisions") == before


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_references_and_retries_hold_as_in_the_api(server, loan, protocol):
    rows, key = [REFUSED | {"case": new_name()}, REFUSED | {"case": ""}], {"Idempotency-Key": new_name()}
    before = server.count("decisions")
    first, again = (
        ask(server, protocol, loan, rows, key, reference_column="case", strict=True) for _ in "12"
    )
    assert (first.content, server.count("decisions")) == (again.content, before + 2)
    recorded = [ok(server.api.get(f"/decisions/{each}")) for each in ids_in(first)]
    assert [(it["reference"], it["features"]) for it in recorded] == [
        (rows[0]["case"], REFUSED),
        (None, REFUSED),
    ]
    assert "another body" in refusal(ask(server, protocol, loan, [REFUSED], key), 400)
    assert "'case'" in refusal(ask(server, protocol, loan, [REFUSED], reference_column="case"), 400)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_keys_limits_hold(server, loan, protocol):
    settings = {"name": new_name(), "roles": ["predict"], "rows_per_minute": 3}
    key = {"Authorization": f"Bearer {ok(server.api.post('/keys', json=settings), 201)['key']}"}
    assert "recorded" in refusal(ask(server, protocol, loan, [REFUSED], key, record=False), 403)
    assert "allowance" in refusal(ask(server, protocol, loan, [REFUSED] * 4, key), 413)
    ok(ask(server, protocol, loan, [REFUSED] * 3, key))
    spent = ask(server, protocol, loan, [REFUSED] * 3, key)
    assert "limit" in refusal(spent, 429)
    assert int(spent.headers["Retry-After"]) > 0


def test_a_key_that_only_predicts_sees_no_version_without_an_alias(server, loans):
    model = server.train(loans, adverse="reject", validation=None)["model"]
    ok(server.api.post(f"/models/{model}/versions/1/revise", json={"threshold": 0.3}), 201)
    made = ok(server.api.post("/keys", json={"name": new_name(), "roles": ["predict"]}), 201)
    key, url = {"Authorization": f"Bearer {made['key']}"}, f"{server.url}/v2/models/{model}"
    assert [ok(server.api.get(url, headers=each))["versions"] for each in (key, bearer())] == [
        ["1"],
        ["1", "2"],
    ]
    body = {"inputs": tensors_of([REFUSED])}
    for method, end in (("GET", ""), ("GET", "/ready"), ("POST", "/infer")):
        sent = {"json": body} if method == "POST" else {}
        assert "alias" in refusal(
            server.api.request(method, f"{url}/versions/2{end}", headers=key, **sent), 403
        )
    assert ok(server.api.post(f"{url}/versions/2/infer", json=body))["model_version"] == "2"
    assert "twice" in refusal(server.api.post(f"{url}/versions/2/infer?version=1", json=body), 400)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_limits_of_a_batch_hold(cramped, protocol):
    assert "MAX_BATCH_ROWS" in refusal(ask(cramped, protocol, "any", [REFUSED] * 4), 413)
    url = cramped.url + request_of(protocol, "any", [REFUSED])[0]
    assert "MAX_BATCH_BYTES" in refusal(cramped.api.post(url, content=" " * 2001), 413)
    for content, status in (
        (gzip.compress(b" " * 2001), 413),
        (gzip.compress(b"{}")[:-1], 400),
        (b"{}", 400),
    ):
        response = cramped.api.post(url, content=content, headers={"Content-Encoding": "gzip"})
        assert ("MAX_BATCH_BYTES" if status == 413 else "gzip") in refusal(response, status)


def test_a_large_request_is_answered_and_recorded_once(server, client, loan):
    before, count = server.count("decisions"), LARGE_ROWS + 1
    result = client.infer(loan, inputs_of(columns_of([REFUSED] * count)), headers=bearer())
    assert result.as_numpy("prediction").tolist() == [b"reject"] * count
    padded = json.dumps({"inputs": REFUSED}) + " " * LARGE_BYTES
    url = f"{server.url}/mlflow/{loan}/invocations"
    assert ok(server.api.post(url, content=padded))["predictions"] == ["reject"]
    assert "'monthly_income'" in refusal(server.api.post(url, content=padded.replace("4200", "true")), 400)
    assert server.count("decisions") == before + count + 1


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_other_refusal_has_the_protocols_shape(server, loan, protocol):
    path, body = request_of(protocol, loan, [REFUSED])
    assert "no model" in refusal(ask(server, protocol, "absent", [REFUSED]), 404)
    assert "no version" in refusal(ask(server, protocol, loan, [REFUSED], version=9), 404)
    assert "no route" in refusal(server.api.post(f"{server.url}{path}/more"), 404)
    refusal(wrong_method := server.api.get(server.url + path), 405)
    assert "POST" in wrong_method.headers["Allow"]

    app = create_app(server.settings)
    db = app.extensions["whytree"].db
    read_only = "PRAGMA query_only=1" if db.is_sqlite else "SET default_transaction_read_only=1; COMMIT"
    event.listen(db.engine, "connect", lambda connection, _: connection.execute(read_only))
    response = Client(app).post(path, json=body, headers=bearer())
    app.extensions["whytree"].close()
    assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
    assert "database" in response.json["error" if protocol == "v2" else "message"]
    assert protocol == "v2" or response.json["error_code"] == "TEMPORARILY_UNAVAILABLE"


def test_requests_are_counted_by_their_routes(server, loan):
    for protocol in PROTOCOLS:
        ok(ask(server, protocol, loan, [REFUSED]))
    routes = ['route="/v2/models/<model>/infer"', 'route="/mlflow/<model>/invocations"']
    eventually(lambda: all(route in server.api.get(f"{server.url}/metrics").text for route in routes), 20)


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_pages_examples_run(server, loan, capsys):
    page = (Path(__file__).resolve().parents[3] / "docs" / "api.md").read_text()
    page = page.partition("\n## Standard protocols\n")[2]
    page = page.replace("/loan/", f"/{loan}/").replace('"loan"', f'"{loan}"')
    variables = environment(server.home) | {"URL": server.url, "KEY": KEY, "no_proxy": "*"}
    for script in re.findall(r"```sh\n(.*?)```", page, re.DOTALL):
        assert '["reject"]' in subprocess.check_output(
            ["sh", "-ec", script], env=variables, text=True, timeout=60
        )
    [program] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(program.replace("127.0.0.1:8000", server.url.removeprefix("http://")), {"KEY": KEY})
    assert capsys.readouterr().out == "[b'reject']\n"
