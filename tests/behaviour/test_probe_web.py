"""A probe of a web application that needs no build."""

import socket
from contextlib import closing

import pytest

from support import trees
from support.timing import with_deadline
from support.probing import probe

pytestmark = [pytest.mark.noexec, pytest.mark.trimmed_on("docker", "podman", "guest")]
SERVE = "#!/bin/sh\necho starting; exec httpd -f -p 127.0.0.1:4711 -h /sandbox\n"

COUNT = "echo >> /tmp/count; wc -l < /tmp/count"
COUNTER = {
    "index.html": "<a href=cgi-bin/form></a><script>fetch('/cgi-bin/api')</script>"
                  "<form method=post action=http://elsewhere.test/></form>",
    "cgi-bin/form": r"""#!/bin/sh
        token=$(cat /proc/sys/kernel/random/uuid); echo $token > /tmp/token
        printf 'Content-Type: text/html\r\nSet-Cookie: id=%s\r\n\r\n' $token
        for name in a b; do
            echo "<form method=post action=add><input type=hidden name=$name value=$token></form>"
        done""",
    "cgi-bin/add": rf"""#!/bin/sh
        printf 'Content-Type: text/plain\r\n\r\n'; read -r body; token=$(cat /tmp/token)
        test "${{body#*=}} $HTTP_COOKIE" = "$token id=$token" || exit; {COUNT}""",
    "cgi-bin/api": rf"""#!/bin/sh
        printf 'Allow: GET, POST\r\n\r\n'; test $REQUEST_METHOD = POST || exit; {COUNT}""",
}


def answer(*headers):
    return "#!/bin/sh\nprintf '" + "".join(f"{header}\\r\\n" for header in headers) + "\\r\\n'\n"


@pytest.fixture
def scan(vitro, busybox, work):
    def run(files, *flags, serve=SERVE, **options):
        trees.make_programs(work / "site", {"serve": serve, **files})
        return probe(vitro, *busybox, "--copy", "site", "--type", "web", *flags,
                     "/sandbox/serve", **options)

    return run


@pytest.mark.kept_on("docker", "podman", "guest")
def test_own_links_and_routes_are_followed_and_no_others(scan, vitro):
    with closing(socket.create_server(("127.0.0.1", 0))) as bystander:
        other = f"http://127.0.0.1:{bystander.getsockname()[1]}"
        record = scan({
            "index.html": f"""<a href="docs/a.html#top">hush123</a> <a href='mailto:a@b'></a>
                <img src="{other}/image"> <a href="http://localhost:4711/cgi-bin/away">
                <a href=/cgi-bin/back>""",
            "docs/a.html": '<a href="../index.html"></a><a href="b c.html?x=1&amp;y=2"></a>',
            "cgi-bin/away": answer("HTTP/1.0 302 Found", f"Location: {other}/away"),
            "cgi-bin/back": answer("HTTP/1.0 302 Found", "Location: /landed"),
            "v1/users/7": "seven",
            "openapi.json": {"openapi": "3.0.0", "servers": [{"url": f"{other}/v1"}], "paths": {
                "/users/{id}": {"get": {"parameters": [{"name": "id", "example": 7}]}},
                "/reset": {"post": {}}}},
        }, "--path", "/mine", "--secret", "TOKEN", "--keep",
            env={"http_proxy": other, "ALL_PROXY": other, "no_proxy": "", "TOKEN": "hush123"})
        bystander.setblocking(False)
        with pytest.raises(BlockingIOError):
            bystander.accept()
    assert record.statuses == {
        "/": 200, "/api": 404, "/health": 404, "/swagger.json": 404, "/openapi.json": 200,
        "/mine": 404, "/docs/a.html": 200, "/cgi-bin/away": 302, "/cgi-bin/back": 302,
        "/v1/users/7": 200, "/index.html": 200, "/docs/b%20c.html?x=1&y=2": 404, "/landed": 404,
        "/v1/reset": 501}
    assert record["external_links"] == [f"{other}/image", f"{other}/away"]
    assert (record["port"], record["network"], record["framework"]) == (4711, "none", None)
    assert set(record.unexplored) == {"routes that nothing links to", "POST /v1/reset"}
    assert record.routes["/v1/users/{id}"] == ["GET"] and "/api" not in record.routes
    root = record.text("web/root-response.txt")
    assert root.startswith("HTTP/1.1 200 OK\n") and "text/html" in root and ">***</a>" in root
    assert "200 GET /v1/users/7 (5 bytes)\n" in record.text("web/endpoint-scan.txt")
    assert "starting" in record.text(record.all(kind="server")[0]["file"])
    assert vitro("exec", record["sandbox"], "wget", "-qO-",
                 "http://127.0.0.1:4711/v1/users/7").out == "seven"


@pytest.mark.kept_on("docker")
def test_form_is_sent_with_its_token_and_spoils_no_other_answer(scan):
    record = scan(COUNTER)
    assert [record.text(seen["file"]).split()[-1] for seen in record.all(method="POST")] == [
        "1", "1", "1"]
    assert record.routes == {"/": ["GET"], "/cgi-bin/form": ["GET"], "/cgi-bin/add": ["POST"],
                             "/cgi-bin/api": ["GET", "POST"]}
    assert set(record.unexplored) == {"routes that nothing links to", "http://elsewhere.test/"}
    assert "- `/cgi-bin/api`: GET, POST; found by script, allow\n" in record.text("report.md")


@pytest.mark.any_engine
@pytest.mark.host_paths
def test_nothing_is_sent_that_a_new_sandbox_could_not_undo(scan, work):
    (work / "data").mkdir()
    record = scan(COUNTER, "-v", f"{work}/data:/data:rw", "--skip", "/*/api")
    assert record.all(method="POST") == [] and record["complete"] is False
    assert "writable mount" in record.unexplored["POST /cgi-bin/add"]
    assert record.all(path="/cgi-bin/api") == []
    assert "--skip" in record.unexplored["GET /cgi-bin/api"]


@pytest.mark.any_engine
def test_page_for_every_path_is_no_route_and_the_source_names_the_others(scan):
    record = scan({
        "cgi-bin/site": """#!/bin/sh
            printf 'Content-Type: text/html\\r\\n\\r\\n'
            case $PATH_INFO in
            /real) echo real ;;
            *) echo "No $REQUEST_URI, but <a href=/cgi-bin/site/linked>this</a>" ;;
            esac""",
        "app.js": "const r = Router(); r.get('/real', f); r.get('/gone', f);"
                  "app.use('/cgi-bin/site', r); process.env.SITE_NAME"})
    assert record.statuses["/cgi-bin/site/linked"] == 200
    assert record.routes == {"/cgi-bin/site/real": ["GET"]}
    assert "GET /cgi-bin/site/gone" in record.unexplored and record["environment"] == ["SITE_NAME"]


@pytest.mark.tools
@pytest.mark.host_paths
@pytest.mark.any_engine
def test_restarts_are_bounded(vitro, work):
    trees.make_programs(work, {"serve": """#!/usr/bin/python3 -S
import os, socket
listener = socket.create_server(("127.0.0.1", 0))
while not (peer := listener.accept()[0]).recv(4096):
    pass
listener.close()
os.abort()
"""})
    record = probe(vitro, "--image", "host", "--copy", "serve", "--type", "web",
                   "--path", "/a", "--path", "/b", "/sandbox/serve")
    assert list(record.statuses.values()) == [None] * 6 and "/b" not in record.statuses
    assert record["notes"] == ["exploring stopped after 5 restarts"]
    assert record.text("crash-log.txt").count("it was killed by signal 6") == 6


@pytest.mark.tools
@pytest.mark.host_paths
@pytest.mark.any_engine
def test_route_that_meets_a_dying_server_is_asked_again(vitro, work):
    trees.make_programs(work, {"serve": r"""#!/usr/bin/python3 -S
import socket
listener, is_dying = socket.create_server(("127.0.0.1", 0)), False
while True:
    with listener.accept()[0] as peer:
        request = peer.recv(4096)
        if request and is_dying:
            listener.close()
            raise SystemExit(3)
        is_dying |= request.startswith(b"GET /api ")
        if request and not is_dying:
            peer.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
"""})
    record = probe(vitro, "--image", "host", "--copy", "serve", "--type", "web", "/sandbox/serve")
    assert list(record.statuses.values()) == [200, None, 200, 200, 200]
    assert "after GET /api: it exited with 3" in record.text("crash-log.txt")


def test_server_that_never_listens_has_a_clear_record(scan):
    record = with_deadline(
        lambda seconds: scan({}, "--timeout", seconds, "--strict", status=1,
                             serve="#!/bin/sh\necho thinking; exec sleep 600\n"),
        lambda record: "thinking" in record.text("crash-log.txt"))
    assert record["runs"] is False and record["endpoints"] == []
    assert "did not listen within" in record["notes"][0]
    assert "thinking" in record.text("crash-log.txt")


@pytest.mark.any_engine
def test_answer_without_end_is_cut(scan):
    record = scan({"cgi-bin/flood": answer("Content-Type: text/plain") + "exec yes\n"},
                  "--path", "/cgi-bin/flood", "--max-output", "1k")
    flood, = record.all(path="/cgi-bin/flood")
    assert flood["partial"] and flood["status"] == 200 and "too large" in flood["error"]
    assert len(record.text(flood["file"])) < 2000
