import os

SECRET_KEY = os.environ.get("POLLS_KEY", "only for tests")
ALLOWED_HOSTS = ["*"]
ROOT_URLCONF = "config.urls"
MIDDLEWARE = ["django.middleware.csrf.CsrfViewMiddleware"]
