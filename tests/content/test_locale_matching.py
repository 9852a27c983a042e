import pytest

from tactful.content.locale_matching import best_match, is_right_to_left


@pytest.mark.parametrize(
    ("reader", "available", "best"),
    [
        ("zh-TW", "zh zh-Hant", "zh-Hant"),
        ("zh-HK", "zh zh-TW", "zh-TW"),
        ("zh-Hant", "zh-CN zh-TW", "zh-TW"),
        ("zh-SG", "zh-Hans zh-Hant", "zh-Hans"),
        ("zh-TW", "en zh", "zh"),
        ("sr-ME", "sr sr-Latn", "sr-Latn"),
        ("sr-RS", "sr-Cyrl sr-Latn", "sr-Cyrl"),
        ("nb", "da nn no", "no"),
        ("no", "nb nn", "nb"),
        ("nn", "en nb", "nb"),
        ("es-MX", "es es-419 es-AR", "es-419"),
        ("es-ES", "es es-419", "es"),
        ("pt-AO", "pt pt-BR pt-PT", "pt-PT"),
        ("pt-BR", "pt pt-BR", "pt-BR"),
        ("pt", "pt-BR pt-PT", "pt-BR"),
        ("en-AU", "en en-GB en-US", "en-GB"),
        ("de-AT", "de de-CH", "de"),
        ("iw", "en he", "he"),
        ("he-IL", "en iw", "iw"),
        ("tl", "en fil", "fil"),
        ("gsw", "de fr", "de"),
        ("uk", "en ru", None),
        ("xx", "de en", None),
        ("und", "de", None),
    ],
)
def test_the_closest_locale_is_the_match(reader, available, best):
    assert best_match(reader, available.split()) == best


def test_direction_follows_the_script():
    right_to_left = ["ar", "he", "iw", "fa", "ur", "ps", "ckb", "dv", "yi", "pa-PK", "az-Arab", "uz-AF", "ff-Adlm"]
    left_to_right = ["en", "pa", "az", "ku", "sd-Deva", "ar-Latn", "xx"]
    assert list(filter(is_right_to_left, right_to_left + left_to_right)) == right_to_left
