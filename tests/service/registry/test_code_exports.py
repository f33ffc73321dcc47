from tests.service.servers import problem


def test_sql_and_python_are_served_with_their_options(server, loan):
    def get(**params):
        return server.api.get(f"/models/{loan}/versions/1/export", params=params)

    query = get(format="sql", dialect="postgresql", table="loan applications", blend="no_answer")
    assert f"{loan}-1.sql" in query.headers["Content-Disposition"]
    assert "::float8" in query.text and query.text.endswith('FROM "loan applications" AS t\n')
    assert "def predict(row" in get(format="python").text
    assert "postgresql" in problem(get(format="sql", dialect="oracle"), 422)
    assert "no option `table`" in problem(get(format="python", table="rows"), 422)
