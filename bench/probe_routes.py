"""The routes that a probe confirms, against each web framework's own list.

None of the applications was written for vitro. They come from npm and PyPI, with the newest
frameworks that they accept.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .figures import Figure
from .workspace import BenchError, Workspace, output_of

TARGET = 0.95
METHODS = {"GET", "POST", "PUT", "PATCH", "DELETE", "ANY"}
PARAMETER = re.compile(r"<[^>]*>|\{[^}]*\}|:\w+(\([^)]*\))?|\*")
LIST_EXPRESS = """const list = require('express-list-endpoints');
for (const { path, methods } of list(require('./app')))
  for (const method of methods) console.log(method, path)"""

Route = tuple[str, str]


@dataclass(frozen=True)
class Application:
    name: str
    framework: str
    module: str = ""
    files: dict[str, str] = field(default_factory=dict)
    # Runs in the project's directory, in a sandbox that can reach the package indexes.
    generator: str = ""


def _node_files(dependencies: dict[str, str], app: str) -> dict[str, str]:
    return {"app.js": app, "server.js": "require('./app').listen(process.env.PORT)",
            "package.json": json.dumps({
                "scripts": {"start": "node server.js"},
                "dependencies": {"express-list-endpoints": "7.1.1", **dependencies}})}


APPLICATIONS = [
    Application("express-generator", "express", generator="""
        npx --yes express-generator@4.16.1 --view=ejs --force .
        npm pkg set dependencies.express-list-endpoints=7.1.1"""),
    Application("json-server", "express", files=_node_files(
        {"express": "4", "json-server": "0.17.4"}, """const server = require('json-server');
        module.exports = server.create().use(server.defaults(), server.router(
          { posts: [{ id: 1 }], comments: [{ id: 1, postId: 1 }], profile: {} }))""")),
    Application("httpbin", "flask", "app", files={
        "requirements.txt": "httpbin==0.10.4\n",
        "app.py": "from httpbin import app\nif __name__ == '__main__':\n    app.run(port=8080)\n"}),
    Application("Flask's tutorial", "flask", "flaskr", generator="""
        python3 -m pip download --no-deps --no-binary flask --dest /tmp/sdist flask==3.1.0
        tar -xf /tmp/sdist/*.tar.gz --strip-components=3 --wildcards '*/examples/tutorial'
        mkdir instance; python3 -c 'import sqlite3; sqlite3.connect(
            "instance/flaskr.sqlite").executescript(open("flaskr/schema.sql").read())'"""),
    Application("fastapi-crudrouter", "fastapi", "main", files={
        "requirements.txt": "fastapi-crudrouter==0.8.6\npydantic<2\n",
        "main.py": """import fastapi, fastapi_crudrouter, pydantic
app = fastapi.FastAPI()
for name in ("Potato", "Carrot"):
    schema = pydantic.create_model(name, id=(int, ...), color=(str, ...))
    app.include_router(fastapi_crudrouter.MemoryCRUDRouter(schema), prefix="/v1")
"""}),
    Application("fastapi-users", "fastapi", "main", files={
        "requirements.txt": "fastapi-users==14.0.1\n",
        "main.py": """import fastapi, fastapi_users
from fastapi_users import authentication as auth, schemas
app = fastapi.FastAPI()
backend = auth.AuthenticationBackend(
    "jwt", auth.BearerTransport("auth/login"), lambda: auth.JWTStrategy("benchmark", 60))
users = fastapi_users.FastAPIUsers(lambda: fastapi_users.BaseUserManager(None), [backend])
app.include_router(users.get_auth_router(backend), prefix="/auth")
app.include_router(users.get_reset_password_router(), prefix="/auth")
app.include_router(users.get_users_router(schemas.BaseUser, schemas.BaseUserUpdate), prefix="/u")
"""}),
    Application("django-admin startproject", "django", "mysite.settings", generator="""
        echo 'django>=5' > requirements.txt
        python3 -m pip install --target /tmp/lib -r requirements.txt
        export PYTHONPATH=/tmp/lib; python3 -m django startproject mysite .
        python3 manage.py migrate"""),
]


def _quietly(*command: str | Path) -> str:
    return output_of(["sh", "-c", 'exec "$@" 2>/dev/null', "sh", *command])


def _make_project(workspace: Workspace, application: Application, project: Path) -> None:
    project.mkdir()
    for name, text in application.files.items():
        (project / name).write_text(text)
    if application.generator:
        _quietly(workspace.vitro, "run", "--timeout", "10m", "--allow-host", "@npm",
                 "--allow-host", "@pip", "--allow-path", project, "-v", f"{project}:/project:rw",
                 "-w", "/project", "sh", "-ec", application.generator)


def _shape(method: str, path: str) -> Route:
    return method, PARAMETER.sub("{}", path).rstrip("/")


def _own_list(workspace: Workspace, application: Application, image: str) -> set[Route]:
    lister = (Path(__file__).parent / "route_lists.py").read_text()
    command = ["node", "-e", LIST_EXPRESS] if application.framework == "express" else [
        "python3", "-c", lister, application.framework, application.module]
    text = output_of([workspace.vitro, "run", "--pull", "never", "--image", image, *command])
    rows = [line.split() for line in text.splitlines()]
    routes = {_shape(*row) for row in rows if len(row) == 2 and row[0] in METHODS}
    if not routes:
        raise BenchError(f"{application.name} gave no list of its own")
    return routes


def _confirmed(report: dict[str, Any]) -> set[Route]:
    return {_shape(name, route["path"]) for route in report.get("routes", [])
            for method in set(route["methods"]) - set(route["unconfirmed"])
            for name in (method, "ANY")}


def _figure(name: str, found: int, listed: int) -> Figure:
    return Figure(name, f"{found / listed:.1%}", f">= {TARGET:.0%}", found / listed >= TARGET,
                  f"{found} of {listed}")


def route_recall(workspace: Workspace) -> Iterator[Figure]:
    """confirmed web routes, against each framework's own list; needs npm and PyPI"""
    chosen = os.environ.get("VITRO_BENCH_PROGRAMS", "").split()
    found = listed = 0
    overclaimed = []
    for number, application in enumerate(APPLICATIONS):
        if chosen and not {application.name, application.framework} & set(chosen):
            continue
        project = workspace.directory / f"web-{number}"
        _make_project(workspace, application, project)
        report = json.loads(_quietly(workspace.vitro, "probe", "--json", "--pull", "never",
                                     "--base", "host", "--out", f"{project}.out", project))
        if report["status"] != "ok":
            raise BenchError(f"{application.name}: {report['message']}")
        routes = _own_list(workspace, application, report["image"])
        missed = routes - _confirmed(report)
        if missed and os.environ.get("VITRO_BENCH_VERBOSE"):
            print(f"{application.name} missed", *map(" ".join, sorted(missed)), sep=", ",
                  file=sys.stderr)
        if missed and report["complete"]:
            overclaimed.append(application.name)
        found, listed = found + len(routes - missed), listed + len(routes)
        yield _figure(f"probe {application.name}: routes", len(routes - missed), len(routes))
    if listed:
        yield _figure("probe, all web applications: routes", found, listed)
        yield Figure("probe: complete in spite of a missed route", str(len(overclaimed)), "0",
                     not overclaimed, " ".join(overclaimed))
