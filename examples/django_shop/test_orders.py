import pytest
from shop.orders import place_order


def declined():
    raise RuntimeError("card declined")


def test_staff_hear_of_the_weeks_paid_orders_on_monday(tactful):
    tactful.set_recipient("ada", groups=["staff"], addresses={"email": "ada@shop.example"})

    place_order("Teapot", charge=lambda: None)
    with pytest.raises(RuntimeError):
        place_order("Kettle", charge=declined)
    assert tactful.advance("2d") == []
    place_order("Cup", charge=lambda: None)

    [digest] = tactful.advance("7d")
    assert f"{digest.time:%A %H:%M}" == "Monday 08:00"
    assert digest.title == "Weekly digest: 2 new alerts"
    assert [item.title for item in digest.items] == ["Sold: Teapot", "Sold: Cup"]
