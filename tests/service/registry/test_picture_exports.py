from tests.service.servers import problem


def test_a_picture_is_served_with_its_options(server, loan):
    def get(**params):
        return server.api.get(f"/models/{loan}/versions/1/export", params=params)

    for format, media_type in [("svg", "image/svg+xml"), ("dot", "text/vnd.graphviz; charset=utf-8")]:
        whole = get(format=format)
        assert whole.headers["Content-Type"] == media_type
        assert "default-src 'none'" in whole.headers["Content-Security-Policy"]
        assert f"{loan}-1.{format}" in whole.headers["Content-Disposition"]
        assert "monthly_income &lt;= 5000" in whole.text
        assert "monthly_income" not in get(format=format, max_depth=1).text
    assert "no tree 1" in problem(get(format="svg", tree=1), 422)
    assert "0 or more" in problem(get(format="svg", max_depth=-1), 422)
    assert "no option" in problem(get(format="json", max_depth=1), 422)
