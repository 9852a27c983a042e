import re
from pathlib import Path

from tactful.content.templates.folder import read_folder
from tactful.content.templates.preview import preview
from tactful.model.message import TemplateVersion
from tests.content.drafts import composer, draft, item, settings

PAGE = Path(__file__).parents[2] / "docs" / "templates.md"


def test_the_files_in_the_manual_work(tmp_path):
    for path, source in re.findall(r"`([^`\n]+)`[^\n]*:\n\n```(?:jinja|po)\n(.*?)```", PAGE.read_text("utf-8"), re.S):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(source, "utf-8")
    files = {path: text for each in read_folder(tmp_path / "templates").values() for path, text in each.items()}
    compose = composer(tmp_path, files, topics={"*": {"params": {"company": "Acme"}}}).compose

    shipped = item(topic="order.shipped", number=7, total=84.2, arrives="2027-01-06")
    assert compose(draft(shipped)).body == "Your parcel, worth €84.20, arrives on January 6, 2027."
    comments = [item("Hi", topic="comment.new", actor=name) for name in ("Ada", "Bob")]
    assert compose(draft(*comments)).body == "Ada: Hi\nBob: Hi"
    assert "<title>Welcome, Ada</title>" in compose(draft(item(topic="welcome"), channel="email")).html
    assert compose(draft(item("A"), item("B"))).title == "2 updates"

    first = TemplateVersion("order.shipped", 1, read_folder(tmp_path / "templates")["order.shipped"], 0)
    assert preview(settings(tmp_path), first, [{"data": {}}]).title == "Order [number] is on its way"
