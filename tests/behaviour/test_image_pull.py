"""`image pull` and --pull, against the real registry."""

import json
import shutil
from contextlib import ExitStack, closing

import pytest

from support import machines, oci, registries, trees
from support.oci import Index, noted
from support.registries import FAR_HOST, LOGIN, PASSWORD, REFRESH_TOKEN, USER, Registry

pytest_plugins = ["support.image_fixtures"]
pytestmark = [
    pytest.mark.native, pytest.mark.tools,
    pytest.mark.skipif(not shutil.which("docker-registry"), reason="needs docker-registry"),
]


@pytest.fixture(scope="module")
def registry(tmp_path_factory, base):
    directory = tmp_path_factory.mktemp("registry")
    with closing(Registry(directory / "storage", directory / "open")) as started:
        for name in ("public/app", "private/app"):
            started.push(name, noted(base, name))
        yield started


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return registries.Certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture
def keep():
    with ExitStack() as stack:
        yield lambda server: stack.enter_context(closing(server))


@pytest.fixture
def another(registry, tmp_path, keep):
    """Starts a registry with the same images and other settings."""
    return lambda **settings: keep(Registry(registry.storage, tmp_path / "another", **settings))


@pytest.fixture
def with_password(another, tmp_path):
    (tmp_path / "htpasswd").write_text(f"{USER}:{registries.PASSWORD_BCRYPT}\n")
    auth = {"htpasswd": {"realm": "test", "path": str(tmp_path / "htpasswd")}}
    return lambda **settings: another(auth=auth, **settings).host


@pytest.fixture
def with_tokens(another, certificate, keep):
    return lambda: another(auth=keep(registries.TokenServer(certificate)).settings).host


@pytest.fixture(params=["with_password", "with_tokens"])
def guarded(request):
    return request.getfixturevalue(request.param)()


@pytest.fixture
def configure(tmp_path):
    return lambda **config: (tmp_path / "config.json").write_text(json.dumps(config))


@pytest.fixture
def helper(tmp_path, monkeypatch):
    """Installs docker-credential-test with the given script."""
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    def install(script):
        (tmp_path / "docker-credential-test").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "docker-credential-test").chmod(0o755)
    return install


@pytest.mark.parametrize("flags", [
    [], ["--format", "v2s2"], ["--dest-compress-format", "zstd"]], ids=["oci", "docker", "zstd"])
def test_pull_is_silent_and_gives_an_image_that_runs(store, registry, flags, base):
    name = registry.push("forms", noted(base, "".join(flags)), *flags)
    done = store("pull", name)
    assert (done.out, done.err) == ("", "")
    assert store.output(name, "cat /note") == "".join(flags)


@pytest.mark.parametrize("form", ["oci", "v2s2"])
def test_index_gives_this_machines_build(store, registry, base, form):
    index = Index([noted(base, "theirs", architecture="s390x"), noted(base, "ours")])
    name = registry.push(f"multi:{form}", index, "--format", form)
    store("pull", name)
    assert store.output(name, "cat /note") == "ours"


def test_digest_keeps_its_meaning_when_the_tag_moves(store, registry, base):
    first = noted(base, "first")
    name = registry.push("moving", first)
    registry.push("moving", noted(base, "second"))
    store("pull", f"{name}:latest@{oci.digest(first.manifest)}")
    assert store.output(f"{name}@{oci.digest(first.manifest)}", "cat /note") == "first"


def test_run_pulls_what_is_missing_and_again_only_if_asked(vitro, store, registry, base):
    name = registry.push("policy", noted(base, "first"))
    assert vitro("run", "--image", name, "cat", "/note").out == "first"
    registry.push("policy", noted(base, "second"))
    assert vitro("run", "--image", name, "cat", "/note").out == "first"
    assert vitro("run", "--image", name, "--pull", "always", "cat", "/note").out == "second"


@pytest.mark.parametrize("name", ["nothing", "public/app:nothing"])
def test_unknown_image_is_named(store, registry, name):
    error = store.refusal("pull", f"{registry.host}/{name}")
    assert error["kind"] == "no_such_image" and name in error["message"]


def test_bar_shows_on_a_terminal_and_is_then_erased(vitro, store, registry, terminal, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen = terminal.show(vitro, "image", "pull", f"{registry.host}/public/app")
    assert "pulling 127.0.0.1" in screen and "] 0 bytes of " in screen
    assert screen.endswith("\r\x1b[K") and "\n" not in screen


def test_private_image_needs_credentials(store, guarded):
    error = store.refusal("pull", f"{guarded}/private/app")
    assert "without a login" in error["message"] and f"docker login {guarded}" in error["hint"]


def test_wrong_password_is_reported_and_never_shown(store, guarded, configure):
    configure(auths={guarded: {"username": USER, "password": "hunter2"}})
    error = store.refusal("pull", f"{guarded}/private/app")
    assert "saved login" in error["message"] and "hunter2" not in str(error)


@pytest.mark.parametrize("key, login", [
    ("{}", {"auth": LOGIN}), ("https://{}/v1/", {"username": USER, "password": PASSWORD})])
def test_credentials_come_from_dockers_config(store, guarded, configure, key, login):
    configure(auths={"elsewhere.test": {"auth": "eDp5"}, key.format(guarded): login})
    store("pull", f"{guarded}/private/app")
    assert store.output(f"{guarded}/private/app", "cat /note") == "private/app"


@pytest.mark.root
def test_credentials_are_found_without_home(vitro, with_password, tmp_path):
    host = with_password()
    (tmp_path / ".docker").mkdir()
    (tmp_path / ".docker/config.json").write_text(json.dumps({"auths": {host: {"auth": LOGIN}}}))
    (tmp_path / "passwd").write_text(f"root:x:0:0::{tmp_path}:/bin/sh\n")
    caller = machines.with_mounts(vitro, f"mount -n --bind {tmp_path}/passwd /etc/passwd")
    caller.under("env", "-u", "HOME", "-u", "DOCKER_CONFIG")("image", "pull", f"{host}/private/app")


def test_credentials_come_from_podmans_files_in_order(store, with_password, configure, tmp_path):
    host = with_password()
    files = ["chosen.json", "run/containers/auth.json", "home/.config/containers/auth.json"]
    env = {"REGISTRY_AUTH_FILE": str(tmp_path / files[0]), "XDG_RUNTIME_DIR": str(tmp_path / "run"),
           "XDG_CONFIG_HOME": "", "HOME": str(tmp_path / "home")}
    configure(auths={host: {"auth": "eDp5"}})
    for name in reversed(files):
        trees.make(tmp_path, {name: json.dumps({"auths": {host: {"auth": LOGIN}}})})
        store("pull", f"{host}/private/app",
              env=env if name == files[0] else {**env, "REGISTRY_AUTH_FILE": ""})
        (tmp_path / name).write_text(json.dumps({"auths": {host: {"auth": "eDp5"}}}))


def test_longest_namespace_counts_and_no_other_is_used(store, with_password, tmp_path):
    host, wrong = with_password(), {"auth": "eDp5"}
    others = {f"{host}/priv": wrong, f"{host}/private/app/below": wrong}
    (tmp_path / "auth.json").write_text(json.dumps({"auths": others}))
    assert "without a login" in store.refusal("pull", f"{host}/private/app")["message"]
    (tmp_path / "auth.json").write_text(
        json.dumps({"auths": {host: wrong, **others, f"{host}/private": {"auth": LOGIN}}}))
    store("pull", f"{host}/private/app")


def test_podmans_helper_replaces_its_entries(store, with_password, helper, tmp_path):
    host = with_password()
    (tmp_path / "auth.json").write_text(
        json.dumps({"auths": {host: {"auth": LOGIN}}, "credHelpers": {host: "test"}}))
    helper("echo credentials not found; exit 1")
    assert "without a login" in store.refusal("pull", f"{host}/private/app")["message"]
    helper(f"echo '{json.dumps({'Username': USER, 'Secret': PASSWORD})}'")
    store("pull", f"{host}/private/app")


def test_broken_file_is_named_unless_a_later_one_helps(store, with_password, configure, tmp_path):
    host = with_password()
    (tmp_path / "auth.json").write_text("{")
    assert "auth.json is not valid JSON" in store.refusal("pull", f"{host}/private/app")["hint"]
    configure(auths={host: {"auth": LOGIN}})
    store("pull", f"{host}/private/app")


@pytest.mark.parametrize("setting", ["credsStore", "credHelpers"])
def test_credentials_come_from_a_helper(store, guarded, configure, helper, setting):
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    helper(f"""[ "$1 $(cat)" = "get {guarded}" ] && echo '{answer}'""")
    configure(**{setting: "test" if setting == "credsStore" else {guarded: "test"}})
    store("pull", f"{guarded}/private/app")
    assert list(store.images()) == [f"{guarded}/private/app:latest"]


def test_identity_token_is_traded_for_access(store, with_tokens, configure):
    host = with_tokens()
    configure(auths={host: {"identitytoken": REFRESH_TOKEN}})
    store("pull", f"{host}/private/app")
    assert list(store.images()) == [f"{host}/private/app:latest"]


def test_broken_helper_matters_only_for_a_private_image(store, with_tokens, configure, helper):
    host = with_tokens()
    helper("echo the key ring is locked >&2; exit 1")
    configure(credsStore="test")
    store("pull", f"{host}/public/app")
    assert "the key ring is locked" in store.refusal("pull", f"{host}/private/app")["hint"]


def test_credentials_do_not_follow_a_redirect(store, registry, with_password, configure, keep):
    files = keep(registries.FileServer(registry.storage))
    host = with_password(middleware={"storage": [
        {"name": "redirect", "options": {"baseurl": files.url}}]})
    configure(auths={host: {"auth": LOGIN}})
    store("pull", f"{host}/private/app")
    assert [request.headers["Authorization"] for request in files.requests] == [None] * 3


def test_certificate_must_be_trusted(store, another, certificate):
    name = f"{another(certificate=certificate).host}/public/app"
    assert "SSL_CERT_FILE" in store.refusal("pull", name)["hint"]
    store("pull", name, env={"SSL_CERT_FILE": str(certificate.path)})


def test_remote_registry_is_reached_through_the_proxy(store, another, certificate, keep):
    proxy = keep(registries.Proxy(another(certificate=certificate).port))
    store("pull", f"{FAR_HOST}/public/app",
          env={"https_proxy": proxy.url, "SSL_CERT_FILE": str(certificate.path)})
    assert {request.path for request in proxy.requests} == {f"{FAR_HOST}:443"}


def test_remote_registry_never_gets_plain_http(store, registry, keep):
    proxy = keep(registries.Proxy(registry.port))
    error = store.refusal("pull", f"{FAR_HOST}/public/app", env={"https_proxy": proxy.url})
    assert error["kind"] == "transport" and "plain HTTP" in error["hint"]


def test_export_is_an_oci_archive_that_others_take(store, registry, work):
    store("pull", f"{registry.host}/public/app")
    store("export", f"{registry.host}/public/app", "app.tar")
    store("pull", registry.copy_from(f"oci-archive:{work}/app.tar", "again"))
    assert len({(row["id"], row["digest"]) for row in store.images().values()}) == 1
