"""Runs the shop with a worker beside it: `python run.py`, or `python run.py PORT`."""

import os
import sys

import django
from django.core.management import call_command


def main():
    from shop.accounts import register
    from shop.models import Customer
    from shop.notifications import notifications

    call_command("migrate", run_syncdb=True, verbosity=0)
    if not Customer.objects.exists():
        register("ada@shop.example", phone="+12025550123", timezone="America/New_York")
        register("bob@shop.example", timezone="Europe/Berlin")
        register("kim@shop.example", is_staff=True)
    with notifications.background():
        call_command("runserver", *sys.argv[1:], use_reloader=False)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
    django.setup()
    main()
