from django.db import models

PRICES = {"Cup": 9, "Teapot": 35, "Samovar": 640}


class Customer(models.Model):
    email = models.EmailField(unique=True)
    is_staff = models.BooleanField(default=False)


class CartItem(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE, related_name="cart")
    product = models.CharField(max_length=100)


class Order(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE, related_name="orders")
    contents = models.TextField()
    total = models.PositiveIntegerField()
