"""MJML to HTML."""

import re

from tactful.content.templates.budget import Refused

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(/?)([a-zA-Z!][^\s<>/]*+)([^<>]*+)>", re.DOTALL)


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
