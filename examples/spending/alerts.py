"""Spending alerts. Run by itself, this plays a morning on a virtual clock; a real program passes `Tactful()`."""

from tactful.testing import Simulation

UNUSUAL = 500


def on_transaction(app, person, id, shop, amount):
    app.notify("spend.transaction", to=person, key=id, title=f"Spent {amount} EUR", body=shop)
    if amount >= UNUSUAL:
        app.notify("spend.unusual", to=person, key=id, title=f"Unusual: {amount} EUR at {shop}", severity="warning")


def morning(app):
    app.set_recipient("ada", addresses={"push": "ada-phone", "email": "ada@bank.example"})
    app.set_recipient("admin", addresses={"email": "admin@bank.example"}, groups=["admins"])
    app.set_preference("admin", channel="email", enabled=True)

    for id, (shop, amount) in enumerate([("Cafe", 4), ("Bakery", 7), ("Kiosk", 2)]):
        on_transaction(app, "ada", id, shop, amount)
        app.advance("1s")
    app.advance("1h")
    on_transaction(app, "ada", 3, "Jeweller", 900)
    app.settle()


if __name__ == "__main__":
    with Simulation("tactful.toml") as app:
        morning(app)
        for message in app.sent:
            print(f"{message.time:%H:%M:%S} {message.channel} to {message.recipient}: {message.title}")
        print("ada's inbox:", [item.title for item in app.inbox("ada").items])
