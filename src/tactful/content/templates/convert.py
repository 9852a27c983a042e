"""MJML to HTML, and markup to the text part of an email."""

import re
from html import unescape

from tactful.content.markup import safe_link
from tactful.content.templates.budget import Refused

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(/?)([a-zA-Z!][^\s<>/]*+)([^<>]*+)>", re.DOTALL)
_HREF = re.compile(r"""\bhref\s*=\s*["']([^"']*)""", re.IGNORECASE)
_UNSEEN = {"head", "mj-head", "title", "style", "script"}
_LINKS = {"a", "mj-button", "mj-navbar-link", "mj-social-element"}
_PARAGRAPHS = ("p", "h1", "h2", "h3", "h4", "ul", "ol", "table", "hr", "blockquote", "mj-text", "mj-button")

# Stand-ins that survive the collapsing of white space.
_LINE, _PARAGRAPH, _BR = "\x01", "\x02", "\x03"
_BREAKS = dict.fromkeys(_PARAGRAPHS, _PARAGRAPH) | dict.fromkeys(["div", "li", "tr"], _LINE)
_BREAKS |= {"br": _BR, "td": " ", "th": " "}
_BREAK_RUN = re.compile(" ?[\x01-\x03][\x01-\x03 ]*")


def mjml_to_html(source: str) -> str:
    """Sections with no `<mjml>` around them are given one."""
    import mrml

    if "<mjml" not in source:
        source = f"<mjml><mj-body>{source}</mj-body></mjml>"
    try:
        # With its default fonts, opening the email would tell Google.
        options = mrml.RenderOptions(disable_comments=True, fonts={})
        return mrml.to_html(_NOT_IN_XML.sub("", source), render_options=options).content
    except OSError as error:
        raise Refused(f"is not valid MJML: {str(error).partition(' in root template')[0]}") from None


def markup_to_text(markup: str) -> str:
    """What a reader sees, with each link's URL after it. `HTMLParser` would cost more than the send."""
    first, *rest = TAG.split(_NOT_IN_XML.sub("", markup))
    parts, unseen, link, label_start = [first], "", None, 0
    for position in range(0, len(rest), 4):
        closing, tag, attributes, text = rest[position : position + 4]
        tag = tag and tag.lower()
        if unseen or (tag in _UNSEEN and not closing and not attributes.endswith("/")):
            unseen = "" if closing and tag == unseen else unseen or tag
            if unseen:
                continue
        if tag in _LINKS and not closing:
            link, label_start = (found := _HREF.search(attributes)) and safe_link(found[1]), len(parts)
        elif tag in _LINKS and link:
            if link.removeprefix("mailto:") not in "".join(parts[label_start:]):
                parts.append(f" ({link})")
            link = None
        if tag in _BREAKS:
            parts.append(f"{_LINE}• " if tag == "li" and not closing else _BREAKS[tag])
        parts.append(text)
    return unescape(_BREAK_RUN.sub(_line_breaks, " ".join("".join(parts).split())).strip())


def _line_breaks(run: re.Match[str]) -> str:
    return "\n\n" if _PARAGRAPH in run[0] or run[0].count(_BR) > 1 else "\n"
