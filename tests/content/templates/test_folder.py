import pytest

from tactful.content.templates.folder import read_folder
from tactful.model.errors import InvalidInput
from tests.content.drafts import template

GOOD = template("T", "B")
EXTENDS = '{% extends "layouts/base.html" %}\n'
MJML_LAYOUT = "<mjml>\n<mj-body>\n{% block body %}{% endblock %}\n</mj-body>\n</mjml>"


@pytest.fixture
def read(tmp_path):
    def read(files):
        for path, source in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(source if isinstance(source, bytes) else source.encode())
        return read_folder(tmp_path, ["email", "push"])

    return read


def test_a_template_holds_just_the_shared_files_that_it_needs(read):
    shared = {"layouts/base.html": GOOD + '{% include "_foot.html" %}', "_foot.html": "F"}
    own = {"a/email.html": EXTENDS + GOOD, "a/push.batch.pt-BR.txt": GOOD}
    assert read({**shared, **own, "layouts/unused.txt": "", "b/default.txt": GOOD}) == {
        "a": shared | own,
        "b": {"b/default.txt": GOOD},
    }


def test_files_as_editors_save_them(read):
    litter = [".DS_Store", "README.md", "a/.push.txt.swp", "a/push.txt~", "a/#push.txt#", ".git/HEAD"]
    files = dict.fromkeys(litter, b"\xff") | {"a/push.txt": "\ufeff" + GOOD.replace("\n", "\r\n")}
    assert read(files) == {"a": {"a/push.txt": GOOD}}


def test_mjml_with_layouts_conditions_and_loops_passes(read):
    body = """{% if a %}<mj-section padding="{{ p }}">{% else %}<mj-section>{% endif %}<mj-column>
    {% for i in items %}<mj-text>{{ i.title }}<br></mj-text>{% endfor %}
    <mj-divider /></mj-column></mj-section>"""
    own = '{% extends "layouts/a.mjml" %}' + template("T", body)
    assert list(read({"layouts/a.mjml": MJML_LAYOUT, "a/email.mjml": own})) == ["a"]


@pytest.mark.parametrize(
    ("files", "error"),
    [
        ({"a/push.txt": template("T", "\n{{ a b }}")}, "a/push.txt, line 3: expected token"),
        ({"a/push.txt": template("T", "{% if a %}{{ a|mony }}{% endif %}")}, "line 2: .* mean 'money'"),
        ({"a/push.txt": "{% block body %}{% endblock %}"}, "lacks {% block title %}"),
        ({"a/push.txt": "{% block title %}{% endblock %}"}, "lacks {% block body %}"),
        ({"a/push.txt": template("T", "{{ " + "(" * 999 + ")" * 999 + " }}")}, "nested too deeply"),
        ({"a/push.txt": GOOD + "{% include data.x %}"}, "line 3: should name one file"),
        ({"a/push.txt": GOOD + "{% include '../secret' %}"}, "no file is named"),
        ({"a/push.txt": GOOD + "{% include 'a/push.txt' %}"}, "inside itself"),
        ({"a/email.html": EXTENDS + GOOD}, "line 1: no file is named 'layouts/base.html'"),
        ({"a/email.html": GOOD + "{% include '_b.txt' %}", "_b.txt": ""}, "only one of the two escapes"),
        ({"a/email.html": EXTENDS + GOOD, "layouts/base.html": "<p>"}, "line 3: its layout has no block"),
        ({"layouts/base.html": "\n{% if %}"}, "layouts/base.html, line 2"),
        ({"a/emial.txt": GOOD}, "did you mean 'email'"),
        ({"a/email.de.batch.txt": GOOD}, "should be named"),
        ({"a/b/email.txt": GOOD}, "should be named"),
        ({"a@2/email.txt": GOOD}, "has no '@'"),
        ({"welcome.txt": GOOD}, "welcome.txt: no template uses this"),
        ({"a/email.html": GOOD, "a/email.mjml": GOOD}, "keep one of them"),
        ({"a/push.txt": GOOD.encode("utf-16")}, "save it as UTF-8"),
        ({"a/push.txt": GOOD * 9999}, "larger than 256 KiB"),
        ({"a/email.mjml": template("T", "\n<mj-txet></mj-txet>")}, "line 3: .* mean 'mj-text'"),
        (
            {"a/email.mjml": template("T", "<mj-section>\n<mj-column>\n</mj-section>")},
            "line 3: <mj-column> is",
        ),
        ({"a/email.mjml": template("T", "<mj-section a=b></mj-section>")}, "is not valid MJML"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_with_its_file_and_line(read, files, error):
    with pytest.raises(InvalidInput, match=error):
        read(files)
