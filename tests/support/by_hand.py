"""Applies conditions and printed rules to a row as a person would, with none of the product's code."""

import json
import re

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_CATEGORY = rf"{_QUOTED}|[^\",(){{}}]+?"
_CLAUSE = re.compile(
    rf"(?P<open>\()?(?P<name>{_QUOTED}|[^\"()]+?) "
    rf"(?:(?P<op><=|>) (?P<number>[-+.e0-9]+)|= (?P<one>{_CATEGORY})"
    rf"|in {{(?P<many>(?:(?:{_CATEGORY})(?:, (?:{_CATEGORY}))*)?)}}|is (?P<state>missing|present))"
    r"(?(open)(?P<missing> or missing)?(?P<unseen> or unseen)?(?P<part> in part)?\)) (?:AND|(?P<last>THEN)) "
)


def known_values(model, row):
    """The row with None for each category that training never saw."""
    categories = {each.name: each.categories for each in model.schema.features if each.type == "category"}
    return {
        name: None if name in categories and value not in categories[name] else value
        for name, value in row.items()
    }


def meets(condition, row):
    actual, op, value = row[condition["feature"]], condition["op"], condition["value"]
    if actual is None:
        return condition["or_missing"]
    if op in ("missing", "present"):
        return op == "present"
    return actual in value if op == "in" else (actual <= value) == (op == "<=")


def parse_rule(text):
    """The conditions that the text states, and its outcome."""
    assert text.startswith("IF ") and text.isprintable()
    if text.startswith("IF TRUE THEN "):
        return [], _unquoted(text.removeprefix("IF TRUE THEN "))
    conditions, position = [], len("IF ")
    while True:
        clause = _CLAUSE.match(text, position)
        assert clause, f"cannot read {text[position:]!r}"
        conditions.append(_condition(clause))
        position = clause.end()
        if clause["last"]:
            return conditions, _unquoted(text[position:])


def _condition(clause):
    if clause["op"]:
        op, value = clause["op"], float(clause["number"])
    elif clause["state"]:
        op, value = clause["state"], None
    else:
        listed = re.findall(rf"({_CATEGORY})(?:, |$)", clause["one"] or clause["many"])
        op, value = "in", [_unquoted(each) for each in listed]
    or_missing = bool(clause["missing"]) or op == "missing"
    condition = {"feature": _unquoted(clause["name"]), "op": op, "value": value, "or_missing": or_missing}
    return condition | {"in_part": True} if clause["part"] else condition


def _unquoted(text):
    return json.loads(text) if text.startswith('"') else text


def leaf_by_nodes(nodes, row):
    """Walks down a list of nodes. Exactly one child must take the row at each."""
    node = nodes[0]
    while node["children"]:
        [node] = [nodes[child] for child in node["children"] if meets(nodes[child]["condition"], row)]
    return node["id"]


def share_meeting(condition, row):
    if row[condition["feature"]] is None and "missing_share" in condition:
        return condition["missing_share"]
    return float(meets(condition, row))


def shares_by_nodes(nodes, row):
    """Each leaf that takes some of the row, with how much."""
    shares = [1.0]
    for node in nodes[1:]:
        shares.append(shares[node["parent"]] * share_meeting(node["condition"], row))
    return {
        node["id"]: share for node, share in zip(nodes, shares, strict=True) if share and not node["children"]
    }


def formula_result(formula, row):
    total = float(formula["intercept"])
    for term in formula["terms"]:
        value = row[term["feature"]]
        total += float(term["coefficient"]) * (term["if_missing"] if value is None else value)
    return total
