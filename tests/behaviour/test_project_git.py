"""What a sandbox gets of a project's repositories and credentials."""

import struct
import zlib

import pytest

from support.repositories import PRIVATE_KEY, SECRET, Developer

pytestmark = [pytest.mark.native, pytest.mark.trimmed_on("sanitized", "guest")]

COMMIT = """
    git status --porcelain; echo 3 >>file; git commit -qam third; git fsck --no-dangling
    git log -1 --format='%an <%ae>'
"""
AUTHOR = "Dev Eloper <dev@example.org>\n"
WITH_SUBMODULE = """
    git init -q {0}; cd {0}; echo 1 >file; git submodule -q add ../origin {1}
    git add .; git commit -qm first
"""
LAYOUTS = {
    "linked worktree": "git -C origin worktree add -q ../project",
    "worktree of a bare repository":
        "git clone -q --bare origin bare.git; git -C bare.git worktree add -q ../project",
    "submodules": WITH_SUBMODULE.format("project", "sub"),
    "shallow": "git clone -q --depth 1 file://$PWD/origin project",
    "partial": "git -C origin config uploadpack.allowFilter true;"
               "git clone -q --filter=blob:none file://$PWD/origin project",
    "sparse index": "git -C origin worktree add -q ../project;"
                    "git -C project sparse-checkout set --sparse-index other",
    "split index": "git clone -q origin project; git -C project update-index --split-index",
}


@pytest.fixture
def developer(vitro):
    return Developer(vitro)


def left_out(done):
    return done.err.partition("lets them in)")[2]


@pytest.mark.parametrize("layout", [
    pytest.param(name, marks=[pytest.mark.kept_on("guest")] * (name == "linked worktree"))
    for name in LAYOUTS])
def test_git_works_inside_and_the_hosts_repository_is_not_written(developer, layout):
    developer.repository("origin")
    developer.shell(LAYOUTS[layout], ".")
    before = developer.git_files()
    assert developer.run(COMMIT).out == AUTHOR
    assert developer.git_files() == before


@pytest.mark.kept_on("sanitized")
def test_git_works_in_a_submodule_and_a_nested_worktree_at_any_path(developer):
    developer.repository("origin")
    developer.shell(WITH_SUBMODULE.format("project", "sub") + "git worktree add -q a/tree", ".")
    assert developer.run(COMMIT, project="project/sub").out == AUTHOR
    script = f"(cd sub; {COMMIT}); (cd a/tree; {COMMIT}); git status --porcelain"
    assert developer.run(script, project="project:/src").out == AUTHOR * 2 + " M sub\n?? a/\n"


def test_a_subdirectory_has_no_repository_but_keeps_its_tracked_files(developer):
    developer.repository()
    developer.shell("echo A=1 >lib/.env.test; git add .; echo A=2 >lib/.env")
    assert developer.run("ls -A", project="project/lib").out.split() == [".env.test", "code"]


@pytest.mark.parametrize("layout", [
    "git clone -qs private between; git clone -qs between project",
    "git clone -q private project; cd project/.git; rm -r objects; ln -s ../../private/.git/ob*"])
def test_objects_of_another_repository_come_in_only_when_included(developer, layout):
    developer.repository("private")
    developer.shell(layout, ".")
    done = developer.run("find .git/objects/ -type f")
    assert done.out == "" and ".git/objects/info/alternates" in left_out(done)
    assert developer.run(COMMIT, "--include", ".git/objects/info/alternates").out == AUTHOR


def test_a_git_file_cannot_bring_in_another_repository(developer):
    developer.repository("private")
    developer.shell("git -C private worktree add -q ../tree; mkdir -p project/a project/b;"
                    "echo gitdir: $PWD/private/.git >project/.git; cp tree/.git project/a;"
                    "ln -s $PWD/private/.git project/b", ".")
    done = developer.run("find . -name .git")
    assert done.out == "" and "a/.git" in left_out(done)
    assert "second" in developer.run("git log --oneline", "--include", "/.git").out


def test_the_users_conditional_identity_and_ignore_rules_apply(developer):
    developer.repository()
    developer.write("home/.config/git/ignore", "*.swp")
    developer.write("home/at work", '\ufeff[User] Name = "D \\"E\\"" \\\r\n V ; note\r\n')
    developer.shell("""touch a.swp; git config --global commit.gpgSign true
                       git config --global includeIf.gitdir:$PWD/.path 'at work'
                       git config --global includeIf.gitdir:/other/.path ~/other
                       git config -f ~/other user.email wrong@example.org""")
    assert developer.run(COMMIT).out == 'D "E"  V <dev@example.org>\n'


@pytest.mark.kept_on("sanitized")
def test_no_login_is_anywhere_in_a_repository(developer):
    developer.repository("origin")
    url = f"https://me:{SECRET}@example.org/a.git"
    developer.shell(WITH_SUBMODULE.format("project", "sub") + f"""
        git remote add origin {url}; git remote add ssh ssh://git@example.org/a.git
        git remote add token https://{SECRET}@example.org/b
        git remote add query https://example.org/c?private_token={SECRET}
        git config http.https://example.org/.extraHeader 'Authorization: {SECRET}'
        git config credential.helper '!echo password={SECRET}'
        git config url.{url}.insteadOf short:; git config some.tool {SECRET}
        git config submodule.sub.url {url}; git -C sub remote set-url origin {url}
        git config include.path more; git config -f .git/more remote.more.url {url}
        git config extensions.worktreeConfig true; git config --worktree remote.own.url {url}
        git update-ref -m 'pull {url}' refs/heads/pulled HEAD
        echo "$(git rev-parse HEAD)\t\t{url}" >.git/FETCH_HEAD
        echo {url} >.git/credentials; cp .git/config .git/config.bak
        git init -q --bare mirror; git -C mirror remote add origin {url}
    """, ".")
    done = developer.run(f"grep -rl {SECRET} . || git config --get-regexp 'remote.*url'")
    assert sorted(done.out.split()[1::2]) == [
        *["https://example.org/a.git"] * 3, "https://example.org/b", "https://example.org/c",
        "ssh://git@example.org/a.git"]
    assert "sub/.git/config" in left_out(done)
    assert developer.run("git remote get-url origin", "--include", ".git/config").out == url + "\n"


def test_a_reftable_loses_its_reflogs(developer):
    header = b"REFT\1" + bytes(19)

    def table(refs, logs):
        footer = header + struct.pack(">5Q", 0, 0, 0, len(header + refs) if refs and logs else 0, 0)
        return header + refs + logs + footer + struct.pack(">I", zlib.crc32(footer))

    developer.write("project/.git/HEAD", "ref: refs/heads/.invalid\n")
    developer.write("project/.git/reftable/tables.list", "a.ref\nb.ref\n")
    logs = b"g" + zlib.compress(SECRET.encode())
    (developer.work / "project/.git/reftable/a.ref").write_bytes(table(b"refs", logs))
    (developer.work / "project/.git/reftable/b.ref").write_bytes(table(b"", logs))
    assert developer.run("cat .git/reftable/?.ref").stdout == table(b"refs", b"") + table(b"", b"")


def test_credentials_stay_out_and_their_harmless_relatives_do_not(developer):
    secret = [".env", "app/.ENV.local", "deploy/key.pem", "deploy_key", ".npmrc", ".gh_token"]
    harmless = [".env.example", "node_modules/a/test/key.pem", "vendor/a/b/testdata/key.pem",
                ".venv/lib/site-packages/certifi/cacert.pem", "app/.npmrc", "ca.pem"]
    for name in secret + harmless[:-2]:
        developer.write(f"project/{name}", f"_authToken={SECRET}\n{PRIVATE_KEY}")
    developer.write("project/app/.npmrc", "_authToken=${TOKEN}\n")
    developer.write("project/ca.pem", PRIVATE_KEY.replace("PRIVATE KEY", "CERTIFICATE"))
    done = developer.run("find . -type f -printf '%P\\n'")
    assert sorted(done.out.split()) == sorted(harmless) and ".env" in left_out(done)
    developer.write("project/ca.pem", PRIVATE_KEY)
    assert developer.run("ls -A deploy; ! test -e ca.pem", "--include", "deploy").out == "key.pem\n"


@pytest.mark.parametrize("flags, change, is_kept", [
    ("", "", True),
    ("", "git update-index --index-version 4", True),
    ("--object-format=sha256", "", True),
    ("", "git sparse-checkout set --sparse-index other", True),
    ("", "git update-index --split-index", False),
    ("", "git rm -q --cached .env.test", False),
    ("", "truncate -s 200 .git/index", False),
])
def test_only_a_file_that_is_surely_tracked_is_let_in(developer, flags, change, is_kept):
    developer.repository(flags=flags)
    developer.shell("echo A=1 >.env.test; git add .; git commit -qm test; echo A=2 >.env;"
                    "git add -N .env")
    assert developer.run("ls .env*").out == ".env.test\n"
    developer.shell(change)
    assert developer.run("ls -A").out.count(".env") == is_kept
