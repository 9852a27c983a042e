import pytest
from babel import Locale

from tactful.content.wording import BUILT_IN, NEW_ALERTS, OPEN, PHRASES, Wordings, read_catalogue
from tactful.model.errors import ConfigError

ALERTS = 'msgid "{count} new alert"\nmsgid_plural "{count} new alerts"\n'


@pytest.mark.parametrize("locale", ["en", "ar", "de", "es", "fr", "pt", "he", "ja", "zh", "zh-Hant"])
def test_a_built_in_catalogue_is_whole_and_counts_as_its_language_does(locale):
    catalogue = read_catalogue(BUILT_IN / f"{locale}.po", locale)
    assert set(catalogue.forms) == set(PHRASES)
    pairs = {(catalogue.form_for(count), Locale.parse(locale, sep="-").plural_form(count)) for count in range(1200)}
    assert len(pairs) == len(dict(pairs)) == len(catalogue.forms[NEW_ALERTS[0]])


@pytest.mark.parametrize(
    ("locale", "count", "text"),
    [
        ("ar", 2, "تنبيهان جديدان"),
        ("ar-SA", 11, "11 تنبيهًا جديدًا"),
        ("pt-BR", 3, "3 novos alertas"),
        ("zh-Hans-CN", 3, "3 条新通知"),
        ("zh-TW", 3, "3 則新通知"),
        ("zh-HK", 3, "3 則新通知"),
        ("zh-SG", 3, "3 条新通知"),
        ("iw", 3, "3 התראות חדשות"),
        ("en-GB", 3, "3 new alerts"),
        ("fi", 3, "3 neue Benachrichtigungen"),
    ],
)
def test_a_locale_widens_then_falls_back_to_the_configured_one(tmp_path, locale, count, text):
    assert Wordings(tmp_path, "de").get(locale).say(NEW_ALERTS, count) == text


def test_users_override_single_phrases(tmp_path):
    override = '\ufeffmsgid "Open"\r\nmsgstr "Ansehen ✓"\r\n\r\nmsgid "Urgent"\r\nmsgstr ""\r\n'
    (tmp_path / "de.po").write_bytes(override.encode())
    (tmp_path / "en.po").write_text(ALERTS + 'msgstr[0] "An update"\nmsgstr[1] "{count} updates"\n')
    wordings = Wordings(tmp_path, "en")
    assert [wordings.get("de-AT").say(each) for each in (OPEN, "Urgent")] == ["Ansehen ✓", "Dringend"]
    assert wordings.get("en").say(NEW_ALERTS, 2) == "2 updates"


def test_users_add_a_language_with_its_own_plurals(tmp_path):
    (folder := tmp_path / "pl_PL" / "LC_MESSAGES").mkdir(parents=True)
    forms = 'msgstr[0] "alert"\nmsgstr[1] "alerty"\nmsgstr[2] "alertów"\n'
    (folder / "tactful.po").write_text(ALERTS + forms, "utf-8")
    wording = Wordings(tmp_path, "en").get("pl-PL")
    assert [wording.say(NEW_ALERTS, count) for count in (1, 22, 5)] == ["alert", "alerty", "alertów"]


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("de.po", 'msgid "Open"\nmsgstr "Auf"\nnonsense\n', "de.po, line 3"),
        ("de.po", ALERTS + 'msgstr[0] "{cuont}"\nmsgstr[1] "x"\n', "{cuont}"),
        ("de.po", ALERTS + 'msgstr[0] "%d neu"\nmsgstr[1] "x"\n', "%d"),
        ("german.po", "", "is not a locale"),
    ],
)
def test_a_faulty_catalogue_is_refused_at_the_start(tmp_path, name, source, cause):
    (tmp_path / name).write_text(source)
    with pytest.raises(ConfigError, match=cause):
        Wordings(tmp_path, "en")
