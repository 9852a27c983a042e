def test_messages_are_filtered_paged_and_retried(run, refused, configure, hook):
    configure(hook=hook.channel | {"retry": []})
    hook.trouble("permanent")
    run("send", "Lost", "--to", "ada", status=1)
    run("send", "Fine", "--to", "bob")

    def titles(*options):
        return [each["title"] for each in run("messages", "--json", *options).json["items"]]

    assert titles("--state", "failed") == titles("--to", "ada") == ["Lost"]
    assert titles("--channel", "hook") == ["Fine", "Lost"]
    assert titles("--cursor", run("messages", "--limit", 1).err.split()[-1]) == ["Lost"]
    row = run("messages", "--state", "failed").out.splitlines()[1]
    assert "HTTP 400" in row
    assert refused("retry", "msg_1") == "no message has the id 'msg_1'"
    hook.trouble("permanent")
    assert "HTTP 400" in refused("retry")
    assert run("retry", row.split()[0], "--json").json == {"retried": 1}
    assert hook.titles() == ["Fine", "Lost"]
    assert run("retry").out == "No failed message matches.\n"


def test_explain_pages_through_an_audience(run, refused, hook):
    id = run("send", "Hi", "--to", "ada", "--to", "bob", "--json").json["id"]
    first = run("explain", id, "--limit", 1)
    assert "ada\n" in first.out
    assert "hook: sent at" in first.out
    assert "bob" not in first.out
    second = run("explain", id, "--cursor", first.err.split()[-1], "--json").json
    assert {fate["recipient"] for fate in second["fates"]} == {"bob"}
    assert refused("explain", "evt_1") == "no event has the id 'evt_1'"


def test_explain_shows_what_waits_for_one_person(run, configure, hook):
    configure('[topics."*"]\ndigest = "weekly"', hook=hook.channel)
    run("send", "Hi", "--to", "ada")
    assert run("explain", "--to", "ada").out.endswith("for the weekly digest\n  • Hi\n")
    assert run("explain", "--to", "bob").out == "Nothing waits for bob.\n"
    run("explain", status=2)
