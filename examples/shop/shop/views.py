"""The shop's pages, and what their buttons do."""

from django.shortcuts import redirect, render
from django.urls import path

from shop import accounts, orders
from shop.models import PRICES, Customer
from shop.notifications import notifications


def home(request):
    customer = Customer.objects.filter(pk=request.session.get("customer")).first()
    if request.method == "POST":
        if customer:
            act(request, customer)
        else:
            sign_in(request)
        return redirect("/")
    if customer is None:
        return render(request, "sign_in.html", {"has_code": "challenge" in request.session})
    waiting = notifications.waiting(customer.pk)
    return render(request, "shop.html", {"customer": customer, "prices": PRICES, "waiting": waiting})


def sign_in(request):
    if "code" in request.POST:
        accounts.sign_in(request.session, request.POST["code"].strip())
    elif customer := Customer.objects.filter(email__iexact=request.POST.get("email", "")).first():
        accounts.send_code(request.session, customer)


def act(request, customer):
    form = request.POST
    if form.get("add") in PRICES:
        orders.add_to_cart(customer, form["add"])
    elif "check_out" in form and customer.cart.exists():
        orders.check_out(customer, charge=lambda total: print(f"charged {total} EUR", flush=True))
    elif "announce" in form and form.get("offer") and customer.is_staff:
        orders.announce_offer(form["offer"][:200])
    elif "sign_out" in form:
        request.session.flush()


urlpatterns = [path("", home)]
