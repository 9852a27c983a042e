from pathlib import Path

import pytest


@pytest.fixture
def edit(write, hook):
    def edit(title):
        blocks = f"{{% block title %}}{title}{{% endblock %}}\n{{% block body %}}{{% endblock %}}\n"
        write("templates/news/default.txt", blocks)

    return edit


def test_push_list_and_roll_back(run, refused, edit, hook, database_url, monkeypatch):
    monkeypatch.setenv("TACTFUL_DATABASE", database_url)
    edit("One")
    assert run("templates", "push").out == "Stored news@1\n"
    assert run("templates", "push").out == "Nothing changed.\n"
    assert refused("templates", "rollback", "news") == "news has only one version"
    edit("Two")
    assert run("templates", "push", "--json").json == [{"name": "news", "version": 2}]
    run("send", "--topic", "news")
    assert run("templates", "rollback", "news", "--json").json == {"name": "news", "version": 3, "copy_of": 1}
    run("send", "--topic", "news")
    assert hook.titles() == ["Two", "One"]
    assert [each["version"] for each in run("templates", "list", "--json").json] == [1, 2, 3]
    assert "news@3" in run("templates", "list").out
    assert refused("templates", "rollback", "news@9") == "news has no version 9; its newest is 3"
    assert refused("templates", "rollback", "new") == "no template is named 'new'; did you mean 'news'?"


def test_a_syntax_error_is_refused_with_its_place(refused, edit):
    edit("\n{{ oops")
    assert "news/default.txt" in refused("templates", "push")


def test_diff(run, edit):
    edit("One")
    assert "+{% block title %}One" in run("templates", "diff", "news").out
    run("templates", "push")
    assert run("templates", "diff").out == "No difference.\n"
    edit("Two")
    before = run("templates", "diff").out.splitlines()
    assert before[3:5] == ["-{% block title %}One{% endblock %}", "+{% block title %}Two{% endblock %}"]
    run("templates", "push")
    assert run("templates", "diff", "news@1", "news@2").out.splitlines()[2:] == before[2:]


def test_preview_uses_the_folder_or_a_version(run, refused, edit, hook):
    edit("Old")
    run("templates", "push")
    edit('{{ data.total|money("EUR") }}')
    shown = run("templates", "preview", "news", "--data", '{"total": 84.2}', "--locale", "de_de", "--json").json
    assert shown["title"] == "84,20\xa0€"
    assert run("templates", "preview", "news@1").out.startswith("Old\n")
    assert "made-up data" in run("templates", "preview", "news").err
    assert "total" in refused("templates", "preview", "news", "--data", '{"sum": 1}')
    assert hook.requests == []


def test_preview_of_a_batch_as_email(run, configure, write):
    configure(email={"type": "smtp", "host": "127.0.0.1", "sender": "a@acme.example"})
    write(
        "templates/c/email.batch.html",
        "{% block title %}Hi{% endblock %}{% block body %}<b>{{ count }}</b>{% endblock %}",
    )
    run("templates", "preview", "c", "--file", write("events.jsonl", {}, {}), "--html", "out.html")
    assert "<b>2</b>" in Path("out.html").read_text()
