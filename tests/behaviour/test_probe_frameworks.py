"""An application of each web framework, from its detection to its routes."""

import shutil

import pytest

from support import PROJECT, trees
from support.probing import probe

pytest_plugins = ["support.build_fixtures"]
pytestmark = [pytest.mark.tools, pytest.mark.host_paths, pytest.mark.any_engine,
              pytest.mark.trimmed_on("sanitized")]


@pytest.fixture
def explore(vitro, work, index):
    """Builds on the host's programs, which include the Python frameworks."""
    images = []

    def run(framework):
        shutil.copytree(PROJECT / "tests/web-apps" / framework, work / "project",
                        dirs_exist_ok=True)
        record = probe(vitro, "--base", "host", *index.flags, "project")
        assert record["status"] == "ok", record.text("build-log.txt")
        images.append(record["image"])
        assert (record["framework"], record["restarts"]) == (framework, 0)
        return record

    yield run
    for image in images:
        vitro("image", "rm", image, status=None)


def statuses(record, method, path):
    return [seen["status"] for seen in record.all(method=method, path=path)]


def test_express_routers_are_told_from_the_page_for_every_path(explore):
    record = explore("express")
    assert record.routes == {"/": ["GET"], "/admin/users": ["GET"], **{
        f"/api/{version}/{path}": methods for version in ("v1", "v2") for path, methods in [
            ("tasks", ["GET"]), ("tasks/{id}", ["GET", "DELETE"]), ("uptime", ["GET"]),
            ("version", ["GET"])]}}
    assert record.statuses["/health"] == 200 and record["environment"] == ["PORT", "TASKS_DEBUG"]
    # Both delete the only task.
    assert [seen["status"] for seen in record.all(method="DELETE")] == [200, 200]
    assert [route["path"] for route in record["routes"] if route["unconfirmed"]] == ["/admin/users"]
    assert set(record.unexplored) == {"GET /admin", "GET /admin/users", "GET /debug"}
    assert "login" in record.unexplored["GET /admin/users"]
    assert {"path": "/api/v1/tasks/{id}", "methods": ["GET", "DELETE"], "unconfirmed": [],
            "found_by": ["framework", "source", "script"]} in record["routes"]


@pytest.mark.kept_on("sanitized")
def test_flask_pages_are_reached_by_signing_up_and_logging_in(explore):
    record = explore("flask")
    assert record["command"][1:5] == ["-m", "flask", "--app", "notes"]
    assert record.routes == {
        "/": ["GET"], "/auth/login": ["GET", "POST"], "/auth/logout": ["GET"],
        "/auth/register": ["GET", "POST"], "/notes/": ["GET", "POST"],
        "/notes/{key}": ["GET", "DELETE"], "/static/{filename}": ["GET"]}
    assert record.statuses["/notes/"] == 302 and statuses(record, "POST", "/notes/") == [200]
    assert [seen["status"] for seen in record.all(method="DELETE")] == [302, 404]
    assert record["complete"] and record["environment"] == ["NOTES_KEY"]
    assert all(seen["changes"] == [] for seen in record.all(kind="server"))


def test_fastapi_gets_the_body_that_its_schema_asks_for(explore, work):
    # pip would replace Debian 12's Starlette, which is newer than its FastAPI declares.
    trees.make_programs(work / "project", {"requirements.txt": "uvicorn\n"})
    record = explore("fastapi")
    assert record["command"][1:4] == ["-m", "uvicorn", "shop.main:app"]
    assert record.routes == {
        "/docs": ["GET"], "/docs/oauth2-redirect": ["GET"], "/hidden": ["GET"],
        "/internal/files/{name}": ["GET"], "/openapi.json": ["GET"], "/v1/items": ["POST"],
        "/v1/items/{item_id}": ["GET"]}
    assert statuses(record, "POST", "/v1/items") == [201] and record.statuses["/v1/items/1"] == 404
    assert record.unexplored == {"/live": "vitro does not open WebSockets"}


def test_django_gets_its_csrf_token_in_a_form_and_in_a_header(explore):
    record = explore("django")
    assert record["command"][1:3] == ["/app/manage.py", "runserver"]
    assert record.routes == {
        "/": ["GET"], "/polls/": ["GET"], "/polls/archive/{year}/": ["GET", "DELETE"],
        "/polls/{number}/vote/": ["POST"]}
    assert statuses(record, "POST", "/polls/7/vote/") == [200]
    assert statuses(record, "DELETE", "/polls/archive/1111/") == [204]
    assert {gap["what"] for gap in record["unexplored"]} == {"/", "/polls/"}
    assert all("declares no methods" in gap["why"] for gap in record["unexplored"])
    assert "POLLS_KEY" in record["environment"]
