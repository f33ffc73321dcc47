from xml.etree import ElementTree

import onnx

from tests.service.servers import problem


def test_pmml_and_onnx_are_served(server, loan):
    def get(**params):
        return server.api.get(f"/models/{loan}/versions/1/export", params=params)

    assert ElementTree.fromstring(get(format="pmml", blend="no_answer").content).get("version") == "4.4"
    graph = onnx.load_from_string(get(format="onnx", blend="no_answer").content).graph
    assert [each.name for each in graph.output] == ["prediction", "probabilities", "rule_id"]
    assert "no_answer" in problem(get(format="onnx", blend="guess"), 422)
