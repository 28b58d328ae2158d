"""Prints a Python web application's routes by its framework's own means, as METHOD PATH.

It runs in the application's image: route_lists.py flask|fastapi|django MODULE
"""

import importlib
import os
import subprocess
import sys
from collections.abc import Iterator

Route = tuple[str, str]


def flask_routes(module: str) -> Iterator[Route]:
    table = subprocess.check_output([sys.executable, "-m", "flask", "--app", module, "routes"],
                                    text=True)
    for line in table.splitlines()[2:]:
        _, *methods, path = line.replace(",", " ").split()
        yield from ((method, path) for method in methods)


def fastapi_routes(module: str) -> Iterator[Route]:
    for path, operations in importlib.import_module(module).app.openapi()["paths"].items():
        yield from ((method.upper(), path) for method in operations)


def django_routes(module: str) -> Iterator[Route]:
    """This is the list of the admin's documentation. Django's routes have no methods."""
    os.environ["DJANGO_SETTINGS_MODULE"] = module
    importlib.import_module("django").setup()
    views = importlib.import_module("django.contrib.admindocs.views")
    patterns = importlib.import_module("django.urls").get_resolver().url_patterns
    for _, pattern, *_ in views.extract_views_from_urlpatterns(patterns):
        yield "ANY", views.simplify_regex(pattern)


if __name__ == "__main__":
    sys.path[0] = os.getcwd()
    listers = {"flask": flask_routes, "fastapi": fastapi_routes, "django": django_routes}
    for route in listers[sys.argv[1]](sys.argv[2]):
        print(*route)
