from django.db import connection, transaction

from shop.models import Order
from tactful import Tactful

notifications = Tactful()


@transaction.atomic
def place_order(product, charge):
    """If the charge fails, neither the order nor its notification ever existed."""
    order = Order.objects.create(product=product)
    notifications.notify(
        "order.placed", to="group:staff", key=order.pk, title=f"Sold: {product}", connection=connection
    )
    charge()
    return order
