"""Changes to a template before it is compiled."""

import re

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

STEP_FILTER = "tactful step"  # with spaces, so that no template can name them
CHARGE_FILTER = "tactful charge"

_STATEMENT = re.compile(r"\{%(?:(?!%\}|\{%).)*+%\}")


class Metered(NodeTransformer):
    """Makes all that can repeat pay for its literal text, and all that builds a value pay for that."""

    def generic_visit(self, node: nodes.Node, *args: object, **kwargs: object) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.Template | nodes.For | nodes.Macro | nodes.CallBlock | nodes.Block):
            literal = sum(len(each.data) for each in node.find_all(nodes.TemplateData))
            step = nodes.ExprStmt(_filtered(nodes.Const(literal), STEP_FILTER))
            node.body.insert(0, step.set_lineno(node.lineno))
        is_unpacking = getattr(node, "ctx", "load") != "load"
        if isinstance(node, nodes.Concat | nodes.List | nodes.Tuple | nodes.Dict) and not is_unpacking:
            return _filtered(node, CHARGE_FILTER).set_lineno(node.lineno)
        return node


def keep_line_ends(source: str) -> str:
    """A line of statements alone leaves no blank line, but a line of text keeps its end."""
    lines = source.split("\n")
    for number, line in enumerate(lines):
        text = _STATEMENT.split(line)
        if line.endswith("%}") and not text[-1] and line[-3] not in "+-" and "".join(text).strip():
            lines[number] = line.removesuffix("%}") + "+%}"
    return "\n".join(lines)


def silence_title(template: nodes.Template, is_markup: bool) -> None:
    """Keeps the title out of the body, unless markup puts it somewhere, such as in `<title>`."""
    for position, node in enumerate(template.body):
        if is_markup and any(text.data.strip() for text in _literals(node)):
            return
        if isinstance(node, nodes.Block) and node.name == "title":
            template.body[position] = nodes.If(nodes.Const(False), [node], [], []).set_lineno(node.lineno)


def _literals(node: nodes.Node) -> list[nodes.TemplateData]:
    return list(node.find_all(nodes.TemplateData)) if isinstance(node, nodes.Output) else []


def _filtered(value: nodes.Expr, name: str) -> nodes.Filter:
    return nodes.Filter(value, name, [], [], None, None)
