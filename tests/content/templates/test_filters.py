import pytest

from tests.content.drafts import composer, draft, item, template

ARABIC = "plural(zero='0', one='1', two='2', few='few', many='many', other='other')"


@pytest.mark.parametrize(
    ("expression", "locale", "text"),
    [
        ("created_at|date", "de", "05.01.2027"),
        ("created_at|time", "de", "00:30"),
        ("created_at|datetime", "de", "05.01.2027, 00:30"),
        ("'2027-07-01T10:00:00Z'|datetime('EEEE HH:mm')", "fr", "jeudi 12:00"),
        ("'2027-01-04'|date('long')", "en", "January 4, 2027"),
        ("'2027-01-04T23:30'|time", "de", "23:30"),
        ("0|time", "de", "01:00"),
        ("1234.5|number", "de", "1.234,5"),
        ("1234567|number(2)", "en-IN", "12,34,567.00"),
        ("1234.5|number", "xx", "1,234.5"),
        ("0.25|percent", "en", "25%"),
        ("'84.2'|money('eur')", "de", "84,20\xa0€"),
        ("1200|money('JPY')", "en", "¥1,200"),
        ("1200|plural('# file', '# files')", "en", "1,200 files"),
        ("items|plural('# file', '# files')", "ja", "1 file"),
        ("21|plural('# file', '# files')", "ru", "21 files"),
        ("0|plural('# file', '# files', zero='none')", "en", "none"),
        (f"3|{ARABIC}", "ar", "few"),
        (f"11|{ARABIC}", "ar", "many"),
        ("['A', 'B']|people", "de", "A und B"),
        ("['A', 'B', 'C', 'D']|people(2)", "es", "A, B y 2 personas más"),
    ],
)
def test_a_filter_follows_the_recipients_locale_and_zone(tmp_path, expression, locale, text):
    compose = composer(tmp_path, {"news/default.txt": template("T", f"{{{{ {expression} }}}}")}).compose
    assert compose(draft(item(), locale=locale, timezone="Europe/Berlin", has_own_text=False)).body == text


def test_a_translated_file_counts_as_its_language_does(tmp_path):
    files = {"news/default.fr.txt": template("{{ 0|plural('# fichier', '# fichiers') }}")}
    assert composer(tmp_path, files).compose(draft(item(), locale="fr")).title == "0 fichier"


def test_lines_keeps_breaks_and_escapes(tmp_path):
    compose = composer(tmp_path, {"news/email.html": template("T", "{{ body|lines }}")}).compose
    assert "a&lt;<br>\nb" in compose(draft(item("A", "a<\nb"), channel="email")).html


@pytest.mark.parametrize("filter", ["date", "number", "money('EUR')", "plural('a', 'b')"])
def test_a_wrong_value_is_a_failure_that_does_not_quote_it(tmp_path, filter):
    compose = composer(tmp_path, {"news/default.txt": template(f"{{{{ data.x|{filter} }}}}")}).compose
    note = compose(draft(item("A", x="hunter2"))).note
    assert "line 1: needs a" in note
    assert "hunter2" not in note
