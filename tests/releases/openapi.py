"""What a program written against one OpenAPI document would miss in another."""

_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_METHODS = ("get", "put", "post", "patch", "delete")


def api_losses(old, new):
    return list(_Comparison(old, new).routes())


def _resolved(document, node):
    """With its reference followed, and its alternatives merged into one schema."""
    node = dict(node) if isinstance(node, dict) else {}
    if reference := node.pop("$ref", None):
        target = document
        for name in reference.split("/")[1:]:
            target = target[name]
        node = _resolved(document, target) | node
    if isinstance(node.get("type"), str):
        node["type"] = [node["type"], *(["null"] if node.get("nullable") else [])]
    for part in [part for word in ("allOf", "anyOf", "oneOf") for part in node.pop(word, ())]:
        for key, value in _resolved(document, part).items():
            if key in ("type", "enum", "required"):
                node[key] = [*node.get(key, ()), *value]
            elif key == "properties":
                node[key] = value | node.get(key, {})
            else:
                node.setdefault(key, value)
    return node


def _covers(wide, narrow):
    """Of two lists of types, where none stands for all."""
    if not wide or not narrow:
        return not wide
    return set(narrow) <= {*wide, *(["integer"] if "number" in wide else [])}


def _narrowed(old, new):
    """What a request could hold or leave out, and no longer can."""
    if "enum" in new and "enum" not in old:
        yield "takes only some values now"
    if "default" in old and new.get("default") != old["default"]:
        yield "has another default"
    for bound in (*_LOWER, *_UPPER):
        if bound in new and (
            bound not in old or (new[bound] > old[bound] if bound in _LOWER else new[bound] < old[bound])
        ):
            yield f"has a tighter {bound}"


class _Comparison:
    def __init__(self, old, new):
        self._old, self._new = old, new

    def routes(self):
        for path, item in self._old["paths"].items():
            for method in filter(item.__contains__, _METHODS):
                where, now = f"{method.upper()} {path}", self._new["paths"].get(path, {})
                if method not in now:
                    yield f"{where} is gone"
                    continue
                yield from self._parameters(where, item, now, method)
                yield from self._operation(where, item[method], now[method])

    def _both(self, old, new):
        return _resolved(self._old, old), _resolved(self._new, new)

    def _parameters(self, where, old_item, new_item, method):
        def by_name(document, item):
            listed = (*item.get("parameters", ()), *item[method].get("parameters", ()))
            found = (_resolved(document, each) for each in listed)
            return {f"{where} {each['in']} {each['name']}": each for each in found}

        old, new = by_name(self._old, old_item), by_name(self._new, new_item)
        yield from (f"{name} is gone" for name in old if name not in new)
        for name, parameter in new.items():
            if parameter.get("required") and not old.get(name, {}).get("required"):
                yield f"{name} is newly required"
            if name in old:
                yield from self._schema(name, old[name].get("schema"), parameter.get("schema"), True)

    def _operation(self, where, old, new):
        if new.get("security", self._new.get("security")) and old.get("security") == []:
            yield f"{where} needs a key now"
        old_body, new_body = self._both(old.get("requestBody"), new.get("requestBody"))
        if new_body.get("required") and not old_body.get("required"):
            yield f"{where} body is newly required"
        yield from self._content(f"{where} body", old_body, new_body, True)
        for status, response in old["responses"].items():
            now = new["responses"].get(status)
            if now is not None:
                before, now = self._both(response, now)
                for header in before.get("headers", {}).keys() - now.get("headers", {}).keys():
                    yield f"{where} {status} header {header} is gone"
                yield from self._content(f"{where} {status}", before, now, False)
            elif status.startswith("2"):
                yield f"{where} {status} is gone"

    def _content(self, where, old, new, is_sent):
        for media, content in old.get("content", {}).items():
            if (now := new.get("content", {}).get(media)) is None:
                yield f"{where} as {media} is gone"
            else:
                yield from self._schema(where, content.get("schema"), now.get("schema"), is_sent)

    def _schema(self, where, old, new, is_sent, within=()):
        if old is None or old in within:
            return
        within = (*within, old) if isinstance(old, dict) and "$ref" in old else within
        old, new = self._both(old, new)
        wide, narrow = (new, old) if is_sent else (old, new)
        if not _covers(wide.get("type"), narrow.get("type")):
            yield f"{where} has another type"
        if "enum" in new:
            yield from (f"{where} lost {each!r}" for each in old.get("enum", ()) if each not in new["enum"])
        for name in sorted({*wide.get("required", ())} - {*narrow.get("required", ())}):
            yield f"{where}.{name} is {'newly required' if is_sent else 'no longer promised'}"
        if is_sent:
            yield from (f"{where} {loss}" for loss in _narrowed(old, new))
        for name, field in old.get("properties", {}).items():
            if name not in new.get("properties", {}):
                yield f"{where}.{name} is gone"
            else:
                yield from self._schema(f"{where}.{name}", field, new["properties"][name], is_sent, within)
        for inner in ("items", "additionalProperties"):
            if isinstance(old.get(inner), dict):
                yield from self._schema(f"{where}[]", old[inner], new.get(inner), is_sent, within)
