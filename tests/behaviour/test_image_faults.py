"""Pulls from a registry that fails in ways that a real one cannot be made to."""

import os
import signal
import threading
import time
from contextlib import closing

import pytest

from support import oci, registries
from support.oci import Image, entry, tar
from support.timing import CONCURRENT_CALLS, WAIT_LIMIT, wait_for, with_deadline

pytest_plugins = ["support.image_fixtures"]
pytestmark = [pytest.mark.native, pytest.mark.any_user]


@pytest.fixture(scope="module")
def image(base):
    return Image([base, tar(entry("noise", os.urandom(100_000)), entry("note", b"hello"))])


@pytest.fixture(scope="module")
def layer(image):
    return oci.digest(image.packed[1])


@pytest.fixture
def registry(image):
    with closing(registries.FaultyRegistry(image)) as started:
        yield started


def status(code, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda client, _: client.reply(code, b"trouble " * 2000, named)


def drop_after(size):
    return lambda client, data: client.reply(200, data, cut_at=size)


def altered(change):
    return lambda client, data: client.reply(200, change(data))


def after(wait):
    return lambda client, data: (wait(), client.reply(200, data))


def pauses(requests):
    return [later.at - earlier.at for earlier, later in zip(requests, requests[1:])]


def test_three_transient_faults_are_retried_with_backoff(store, registry):
    registry.faults["latest"] = [status(503), lambda *_: None, status(429)]
    store("pull", registry.name)
    first, second, third = pauses(registry.asked_for("latest"))
    assert first >= 0.5 and second >= 1 and third >= 2


def test_fourth_fault_ends_the_pull(store, registry, layer):
    registry.faults[layer] = [status(500)] * 5
    error = store.refusal("pull", registry.name)
    assert error["kind"] == "transport" and "HTTP 500" in error["message"]
    assert len(registry.asked_for(layer)) == 4


def test_retry_after_is_honoured(store, registry):
    registry.faults["latest"] = [status(429, Retry_After=2)]
    store("pull", registry.name)
    assert pauses(registry.asked_for("latest"))[0] >= 2


def test_retry_after_of_hours_is_reported_and_not_waited_for(store, registry):
    registry.faults["latest"] = [status(429, Retry_After=21600)]
    assert "21600 seconds" in store.refusal("pull", registry.name)["hint"]


@pytest.mark.parametrize("code", [400, 403, 404])
def test_permanent_fault_is_not_retried(store, registry, code):
    registry.faults["latest"] = [status(code)]
    assert f"HTTP {code}" in store.refusal("pull", registry.name)["message"]
    assert len(registry.requests) == 1


@pytest.mark.parametrize("then", [[], [altered(bytes)]], ids=["resumed", "range-ignored"])
def test_dropped_download_resumes_where_it_stopped(store, registry, layer, then):
    registry.faults.update({layer: [drop_after(30_000), *then], "latest": [drop_after(50)]})
    store("pull", registry.name)
    assert registry.asked_for(layer)[1].headers["Range"] == "bytes=30000-"
    assert store.output(registry.name, "cat /note") == "hello"


@pytest.mark.parametrize("change", [
    lambda data: data[:-1] + b"?", lambda data: data[:-1], lambda data: data + bytes(1 << 20)])
@pytest.mark.parametrize("part", ["manifest", "config", "layer"])
def test_wrong_content_leaves_no_image(store, registry, image, part, change):
    key = oci.digest(image.packed[1] if part == "layer" else getattr(image, part))
    registry.faults[key] = [altered(change)]
    error = store.refusal("pull", f"{registry.name}@{oci.digest(image.manifest)}")
    assert error["kind"] == "bad_input" and key in error["message"].partition(": ")[2]


@pytest.mark.parametrize("body, words", [
    (b"<html>Sign in to the Wi-Fi</html>", "not valid JSON"),
    (b"[" * 100_000, "not valid JSON"),
    (b" " * (9 << 20), "8 MiB"),
    (b'{"schemaVersion": 1, "fsLayers": []}', "schema 1"),
    (b'{"schemaVersion": 2, "config": {"mediaType": "chart", "size": 2, "digest": "%s"}}'
     % oci.digest(b"{}").encode(), "artifact"),
], ids=["page", "deep", "large", "retired", "artifact"])
def test_manifest_that_describes_no_image_is_explained(store, registry, body, words):
    registry.content["latest"] = body
    assert words in store.refusal("pull", registry.name)["message"]


def test_redirect_to_plain_http_elsewhere_or_to_a_file_is_refused(store, registry, layer, work):
    (work / "blob").write_bytes(registry.content[layer])
    for place in (f"http://{registries.FAR_HOST}/blob", f"file://{work}/blob"):
        registry.faults[layer] = [status(307, Location=place)]
        assert store.refusal("pull", registry.name)["kind"] == "refused"


def test_endless_redirect_is_given_up(store, registry):
    registry.faults["latest"] = [status(302, Location="latest")] * 100
    assert "redirects" in store.refusal("pull", registry.name)["message"]


def test_token_that_expires_in_mid_pull_is_renewed(store, registry, layer):
    challenge = status(401, WWW_Authenticate=f'Bearer realm="{registry.url}/token"')
    registry.faults.update({"latest": [challenge], layer: [challenge]})
    query = "token?scope=repository%3Aapp%3Apull"
    registry.content[query] = b'{"token": "second"}'
    registry.faults[query] = [altered(lambda _: b'{"token": "first"}')]
    store("pull", registry.name)
    assert [request.headers["Authorization"] for request in registry.asked_for(layer)] == [
        "Bearer first", "Bearer second"]


def test_each_scope_of_a_challenge_is_asked_for_by_itself(store, registry):
    challenge = f'Bearer realm="{registry.url}/t",scope="one two"'
    registry.faults["latest"] = [status(401, WWW_Authenticate=challenge)]
    registry.content["t?scope=one&scope=two"] = b'{"token": "both"}'
    store("pull", registry.name)
    assert registry.asked_for("latest")[-1].headers["Authorization"] == "Bearer both"


def test_token_cannot_add_a_header(store, registry):
    registry.faults["latest"] = [status(401, WWW_Authenticate=f"Bearer realm={registry.url}/t")]
    registry.content["t?scope=repository%3Aapp%3Apull"] = rb'{"token": "a\r\nExtra: b"}'
    assert "control character" in store.refusal("pull", registry.name)["message"]


def test_registry_error_text_is_escaped(vitro, store, registry):
    body = rb'{"errors": [{"message": "\u001b[2Jgone"}]}'
    registry.faults["latest"] = [lambda client, _: client.reply(404, body)]
    said = vitro.error_text("image", "pull", registry.name)
    assert "gone" in said and "\x1b" not in said


def test_layers_are_downloaded_in_parallel(store, registry, image):
    both = threading.Barrier(2, timeout=WAIT_LIMIT / 2)
    registry.faults.update({oci.digest(blob): [after(both.wait)] for blob in image.packed})
    store("pull", registry.name)
    assert not both.broken


def test_many_runs_of_a_missing_image_cost_one_download(vitro, store, registry, layer):
    runs = [vitro.spawn("run", "--image", registry.name, "cat", "/note")
            for _ in range(CONCURRENT_CALLS)]
    assert {run.finish().out for run in runs} == {"hello"}
    store("pull", registry.name)
    assert len(registry.asked_for(layer)) == 1


def test_pull_does_not_count_against_the_timeout(vitro, store, registry, layer):
    def attempt(seconds):
        store.clear()
        registry.faults[layer] = [after(lambda: time.sleep(seconds + 0.5))]
        return vitro("run", "--timeout", seconds, "--image", registry.name, "cat", "/note",
                     status=None).out

    assert with_deadline(attempt) == "hello"


@pytest.fixture
def stall(registry, layer):
    """Holds the upper layer back until it is set."""
    event = threading.Event()
    registry.faults[layer] = [after(lambda: event.wait(2 * WAIT_LIMIT))]
    yield event
    event.set()


def test_layer_that_a_pull_needs_survives_its_image(vitro, store, registry, image, layer, stall):
    store.add("lower", Image(image.layers[:1]))
    pull = vitro.spawn("image", "pull", registry.name)
    wait_for(lambda: registry.asked_for(layer), "the download")
    store("rm", "lower")
    stall.set()
    pull.finish()
    assert store.output(registry.name, "cat /note") == "hello"
    assert not registry.asked_for(oci.digest(image.packed[0]))


def test_interrupt_ends_the_pull_of_a_run(vitro, store, registry, layer, stall):
    run = vitro.spawn("run", "--json", "--image", registry.name, "true")
    wait_for(lambda: registry.asked_for(layer), "the download")
    run.signal(signal.SIGINT)
    assert '"kind":"cancelled"' in run.finish(128 + signal.SIGINT).out
    assert store.parts() == []
