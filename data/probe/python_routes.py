# Python loads this as sitecustomize before a web application that is probed. It makes Flask,
# Starlette and Django name the route that took each request in a header, and list their routes at
# one path. route_hooks.c reads both. It imports little, because every Python process loads it.
from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

HEADER = "X-Vitro-Route"
TABLE = "/.vitro-routes"
METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
OTHER_KIND = "it is an application of another kind"
INFERRED_METHODS = "its view declares no methods, so it may handle more than were tried"
UUID = "00000000-0000-4000-8000-000000000001"


def regex_parser() -> Any:
    import re
    return getattr(re, "_parser", None) or __import__("sre_parse")


def shortest(items: Any) -> str:
    """Returns a text that a parsed regular expression matches."""
    text = ""
    for operation, value in items:
        kind = str(operation)
        if kind == "LITERAL":
            text += chr(value)
        elif kind == "RANGE":
            text += "1" if value[0] <= ord("1") <= value[1] else chr(value[0])
        elif kind == "IN":
            text += "1" if str(value[0][0]) == "NEGATE" else shortest(value[:1])
        elif kind in ("ANY", "NOT_LITERAL", "CATEGORY"):
            text += "1"
        elif kind.endswith("_REPEAT"):
            text += shortest(value[2]) * min(value[0], 64)
        elif kind == "BRANCH":
            text += shortest(value[1][0])
        elif kind == "SUBPATTERN":
            text += shortest(value[-1])
    return text


def render(regex: str, prefers_number: bool | None = None) -> str:
    """Returns the template of a path's regular expression, or with `prefers_number` an example."""
    import re
    parsed = regex_parser().parse(regex)
    names = {index: name for name, index in re.compile(regex).groupindex.items()}

    def fill(name: str, items: Any) -> str:
        if prefers_number is None:
            return "{%s}" % name
        compiler = getattr(re, "_compiler", None) or __import__("sre_compile")
        is_number = prefers_number or name.lower().endswith(("id", "pk", "num", "page"))
        return next((value for value in ("1" if is_number else "test", "1", "test", UUID)
                     if compiler.compile(items).fullmatch(value)), shortest(items))

    def walk(items: Any) -> str:
        text = ""
        for index, (operation, value) in enumerate(items):
            kind = str(operation)
            if kind == "SUBPATTERN":
                text += fill(names.get(value[0], "any"), value[-1]) if value[0] else walk(value[-1])
            elif kind.endswith("_REPEAT") and value[1] == 1:
                text += walk(value[2]) if value[0] or str(value[2][0][0]) == "SUBPATTERN" else ""
            elif kind.endswith("_REPEAT"):
                text += fill("any", items[index:index + 1])
            else:
                text += shortest([(operation, value)])
        return text

    return walk(parsed)


def entry(regexes: list[str], methods: Any) -> dict[str, Any]:
    """Describes the route that these regular expressions match, one after the other."""
    def whole(prefers_number: bool | None) -> str:
        return "".join(render(regex, prefers_number) for regex in regexes)

    return {"path": whole(None), "methods": sorted(methods),
            "examples": [whole(False), whole(True)]}


def matches_in_turn(regexes: list[str], path: str) -> bool:
    import re
    for regex in regexes:
        found = re.search(regex, path)
        if not found:
            return False
        path = path[found.end():]
    return True


def encode_table(framework: str, routes: list[Any], gaps: list[tuple[str, str]]) -> bytes:
    import json
    return json.dumps({"framework": framework, "routes": routes,
                       "gaps": [{"what": what, "why": why} for what, why in gaps]}).encode()


def header_value(find_template: Any, *values: Any) -> str:
    """A framework that has changed must cost the route's name, and not the response."""
    from urllib.parse import quote
    try:
        return quote(find_template(*values), safe="/{}")
    except Exception:
        return ""


# ---- Flask ----

def flask_entry(prefix: str, rule: Any) -> dict[str, Any]:
    import re
    parts = re.split(r"<(?:[^<>]*:)?(\w+)>", rule.rule)
    regex = "".join("(?P<%s>%s)" % (part, rule._converters[part].regex) if index % 2
                    else re.escape(part) for index, part in enumerate(parts))
    return entry([re.escape(prefix), regex], rule.methods or METHODS)


def flask_table(root: Any, apps: list[Any]) -> bytes:
    mounts = {"": root, **getattr(root.wsgi_app, "mounts", {})}
    routes, gaps = [], []
    for prefix, app in mounts.items():
        if not hasattr(app, "url_map"):
            gaps.append((prefix, OTHER_KIND))
            continue
        routes += [flask_entry(prefix, rule) for rule in app.url_map.iter_rules()]
    gaps += [("the Flask application " + app.name, "it is not the one that answers")
             for app in apps if app not in mounts.values() and app.name != root.name]
    return encode_table("flask", routes, gaps)


def flask_template(request: Any) -> str:
    return flask_entry(request.script_root, request.url_rule)["path"] if request.url_rule else ""


def patch_flask(flask: Any) -> None:
    apps, create, call = [], flask.Flask.__init__, flask.Flask.__call__

    def __init__(self: Any, *values: Any, **keywords: Any) -> None:
        create(self, *values, **keywords)
        apps.append(self)

    def __call__(self: Any, environ: Any, start_response: Any) -> Any:
        def start(status: str, headers: Any, *rest: Any) -> Any:
            header = (HEADER, header_value(flask_template, flask.request))
            return start_response(status, [*headers, header], *rest)

        if HEADER in environ:
            return call(self, environ, start_response)
        if environ.get("PATH_INFO") == TABLE:
            start_response("200 OK", [])
            return [flask_table(self, apps)]
        environ[HEADER] = ""
        return call(self, environ, start)

    flask.Flask.__init__, flask.Flask.__call__ = __init__, __call__


# ---- Starlette, on which FastAPI is built ----

def starlette_routes(routes: Any, regexes: list[str]) -> Iterator[tuple[Any, list[str]]]:
    # Newer versions of FastAPI keep included routers as a tree, which this flattens.
    for route in getattr(sys.modules.get("fastapi.routing"), "iter_route_contexts", iter)(routes):
        regex = getattr(getattr(route, "path_regex", None), "pattern", "")
        if hasattr(route, "routes"):
            regex = regex.rpartition("/(?P<path>")[0]
        if getattr(route, "routes", None):
            yield from starlette_routes(route.routes, [*regexes, regex])
        else:
            yield route, [*regexes, regex]


def starlette_table(app: Any) -> bytes:
    routes, gaps = [], []
    for route, regexes in starlette_routes(app.routes, []):
        if "WebSocket" in type(getattr(route, "original_route", route)).__name__:
            gaps.append((entry(regexes, [])["path"], "vitro does not open WebSockets"))
        elif getattr(route, "endpoint", None):
            own = [name for name in METHODS if hasattr(route.endpoint, name.lower())]
            routes.append(entry(regexes, route.methods or own or ["GET"]))
        elif not hasattr(getattr(route, "app", None), "all_directories"):
            gaps.append((entry(regexes, [])["path"] or "/", OTHER_KIND))
    return encode_table("fastapi" if hasattr(app, "openapi") else "starlette", routes, gaps)


def starlette_template(app: Any, endpoint: Any, path: str) -> str:
    for route, regexes in starlette_routes(app.routes, []) if endpoint else ():
        if getattr(route, "endpoint", None) is endpoint and matches_in_turn(regexes, path):
            return entry(regexes, [])["path"]
    return ""


def patch_starlette(applications: Any) -> None:
    call = applications.Starlette.__call__

    async def __call__(self: Any, scope: Any, receive: Any, send: Any) -> None:
        async def send_with_header(message: Any) -> None:
            if message["type"] == "http.response.start":
                value = header_value(starlette_template, self, scope.get("endpoint"), path)
                headers = [*message.get("headers", ()), (HEADER.encode(), value.encode())]
                message = {**message, "headers": headers}
            await send(message)

        path = scope.get("path")
        if scope["type"] != "http" or HEADER in scope:
            await call(self, scope, receive, send)
        elif path == TABLE:
            await send({"type": "http.response.start", "status": 200, "headers": []})
            await send({"type": "http.response.body", "body": starlette_table(self)})
        else:
            scope[HEADER] = ""
            await call(self, scope, receive, send_with_header)

    applications.Starlette.__call__ = __call__


# ---- Django ----

def django_declared_methods(view: Any) -> set[str] | None:
    """Django's table has no methods, but a view's class or decorator may have."""
    kind = getattr(view, "view_class", None) or getattr(view, "cls", None)
    if getattr(view, "actions", None):
        return {name.upper() for name in view.actions}
    if kind and hasattr(kind, "get_redirect_url"):
        return {"GET"}
    if kind:
        return {name for name in METHODS
                if name.lower() in kind.http_method_names and hasattr(kind, name.lower())}
    while hasattr(view, "__code__"):
        cells = dict(zip(view.__code__.co_freevars, view.__closure__ or ()))
        if "request_method_list" in cells:
            return set(cells["request_method_list"].cell_contents)
        view = getattr(view, "__wrapped__", None)
    return None


def django_inferred_methods(view: Any) -> set[str]:
    words: set[Any] = set()
    while hasattr(view, "__code__"):
        if not hasattr(view, "__wrapped__"):
            for constant in (*view.__code__.co_consts, *view.__code__.co_names):
                words.update(constant if isinstance(constant, (tuple, frozenset)) else [constant])
        view = getattr(view, "__wrapped__", None)
    return {"GET", *words.intersection(METHODS), *(["POST"] if words & {"body", "FILES"} else [])}


def django_routes(patterns: Any, regexes: list[str]) -> Iterator[tuple[Any, list[str]]]:
    for pattern in patterns:
        own = [*regexes, pattern.pattern.regex.pattern]
        if hasattr(pattern, "url_patterns"):
            yield from django_routes(pattern.url_patterns, own)
        else:
            yield pattern.callback, own


def django_template(request: Any) -> str:
    from django.urls import get_resolver
    match = request.resolver_match
    for view, regexes in django_routes(get_resolver().url_patterns, ["/"]) if match else ():
        if view is match.func and matches_in_turn(regexes, request.path_info):
            return entry(regexes, [])["path"]
    return ""


def patch_django(base: Any) -> None:
    respond = base.BaseHandler.get_response
    respond_async = getattr(base.BaseHandler, "get_response_async", None)

    def table() -> Any:
        from django.http import HttpResponse
        from django.urls import get_resolver
        routes, gaps = [], []
        for view, regexes in django_routes(get_resolver().url_patterns, ["/"]):
            methods = django_declared_methods(view)
            routes.append(entry(regexes, methods or django_inferred_methods(view)))
            if not methods:
                gaps.append((routes[-1]["path"], INFERRED_METHODS))
        return HttpResponse(encode_table("django", routes, gaps))

    def with_header(request: Any, response: Any) -> Any:
        response[HEADER] = header_value(django_template, request)
        return response

    def get_response(self: Any, request: Any) -> Any:
        if request.path_info == TABLE:
            return table()
        return with_header(request, respond(self, request))

    async def get_response_async(self: Any, request: Any) -> Any:
        if request.path_info == TABLE:
            return table()
        return with_header(request, await respond_async(self, request))

    base.BaseHandler.get_response = get_response
    base.BaseHandler.get_response_async = get_response_async


# ---- Patching each module once it has been imported ----

PATCHES = {"flask": patch_flask, "starlette.applications": patch_starlette,
           "django.core.handlers.base": patch_django}


class Finder:
    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in PATCHES:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path
                 if finder is not cls and hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        # Other loaders, such as that of a zip file, are shared between modules.
        if spec and getattr(spec.loader, "name", None) == name:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                if name != "flask" or hasattr(module, "Flask"):
                    PATCHES[name](module)

            spec.loader.exec_module = exec_module
        return spec


def load_real_sitecustomize() -> None:
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)


sys.meta_path.insert(0, Finder)
load_real_sitecustomize()
