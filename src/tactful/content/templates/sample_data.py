"""Made-up `data` with every field that a template reads, so that it can be previewed before any event exists."""

from collections.abc import Iterator, Mapping
from typing import Any

from jinja2 import nodes

from tactful.content.templates.sandbox import Sandbox

# The keys from `data` to a value. `None` stands for the entries of a list.
Path = tuple[str | None, ...]

_FOR_FILTER: dict[str, Any] = {
    **dict.fromkeys(["date", "time", "datetime"], "2027-01-04T09:30:00Z"),
    **dict.fromkeys(["money", "number", "round", "float", "abs"], 84.2),
    **dict.fromkeys(["plural", "int", "filesizeformat"], 3),
    **dict.fromkeys(["people", "join", "first", "last", "sort"], ("Ada", "Bob")),
    "percent": 0.25,
}
_DICT_METHODS = {("get",), ("items",), ("keys",), ("values",)}
_ARITHMETIC = (nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.FloorDiv, nodes.Mod)


def sample_data(files: Mapping[str, str]) -> dict[str, Any]:
    """Each value is of the kind that its use asks for, or else a text that names the field."""
    sandbox = Sandbox(files)
    uses = [use for path, source in files.items() for use in _uses(sandbox.parse(source, path), None, {"data": ()})]
    data = _value("data", uses)
    return data if isinstance(data, dict) else {}


def _uses(node: nodes.Node, parent: nodes.Node | None, names: dict[str, Path]) -> Iterator[tuple[Path, Any]]:
    """Each path that is read, with a value if its use calls for a certain kind."""
    if (path := _path(node, names)) is not None:
        is_method = isinstance(parent, nodes.Call) and parent.node is node
        yield (path[:-1], {} if path[-1:] in _DICT_METHODS else None) if is_method else (path, _wanted(node, parent))
        return
    if isinstance(node, nodes.For) and isinstance(node.target, nodes.Name):
        source = node.iter
        while isinstance(source, nodes.Filter) and source.node:
            source = source.node
        if (path := _path(source, names)) is not None:
            names = names | {node.target.name: (*path, None)}
            yield (*path, None), None
    elif isinstance(node, nodes.Assign) and isinstance(node.target, nodes.Name) and (path := _path(node.node, names)):
        names[node.target.name] = path
    for child in node.iter_child_nodes():
        yield from _uses(child, node, names)


def _path(node: nodes.Node, names: dict[str, Path]) -> Path | None:
    if isinstance(node, nodes.Name):
        return names.get(node.name)
    if isinstance(node, nodes.Getattr):
        key = node.attr
    elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        key = node.arg.value
    else:
        return None
    if (parent := _path(node.node, names)) is None:
        return () if key == "data" else None  # as in `item.data`
    return (*parent, key if isinstance(key, str) else None)


def _wanted(node: nodes.Node, parent: nodes.Node | None) -> Any:
    if isinstance(parent, nodes.Filter):
        if parent.node is node:
            return _FOR_FILTER.get(parent.name)
        return "EUR" if parent.name == "money" else None
    if isinstance(parent, nodes.Compare):
        return 3 if parent.ops[0].op in ("gt", "gteq", "lt", "lteq") else None
    return 3 if isinstance(parent, _ARITHMETIC) else None


def _value(name: str, uses: list[tuple[Path, Any]]) -> Any:
    inner: dict[str | None, list[tuple[Path, Any]]] = {}
    for path, wanted in uses:
        if path:
            inner.setdefault(path[0], []).append((path[1:], wanted))
    if None in inner:
        return [_value(name, inner[None])] * 2
    if inner:
        return {key: _value(str(key), each) for key, each in inner.items()}
    wanted = next((wanted for _, wanted in uses if wanted is not None), f"[{name}]")
    return list(wanted) if isinstance(wanted, tuple) else wanted
