DEBUG = True
SECRET_KEY = "only for this example"
ROOT_URLCONF = "shop.views"
INSTALLED_APPS = ["django.contrib.sessions", "shop"]
MIDDLEWARE = ["django.contrib.sessions.middleware.SessionMiddleware", "django.middleware.csrf.CsrfViewMiddleware"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": "shop.db",
        # The worker writes to this file too. A transaction waits for it only if it takes the lock at its start.
        "OPTIONS": {"transaction_mode": "IMMEDIATE"},
    }
}
