"""--tool, on installations that have the layouts of the real ones, with shell scripts in them."""

import os
import platform
import shutil

import pytest

pytestmark = [pytest.mark.host_paths, pytest.mark.trimmed_on("docker", "podman", "guest")]

SECRET = "planted-credential"
TRIPLE = f"{platform.machine()}-unknown-linux-gnu"


class Home:
    """A home directory, and the environment of the user who has it."""

    def __init__(self, path):
        self.path = path
        self.env = {"HOME": str(path), "PATH": os.environ["PATH"], "PYENV_VERSION": "",
                    "RUSTUP_TOOLCHAIN": "", "RUSTUP_HOME": ""}
        self.plant(".npmrc", ".condarc", ".ssh/id_rsa", "notes.txt")

    def write(self, name, text, mode=0o644):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def plant(self, *names):
        for name in names:
            self.write(name, f"token={SECRET}\n")

    def program(self, name, script, interpreter="/bin/sh"):
        return self.write(name, f"#!{interpreter}\n{script}\n", 0o755)

    def interpreter(self, name, says):
        return self.program(name, f'echo {says}; [ $# = 0 ] || exec sh "$@"')

    def link(self, name, target):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).symlink_to(target)

    def on_path(self, *directories):
        self.env["PATH"] = ":".join([*(str(self.path / one) for one in directories),
                                     self.env["PATH"]])


@pytest.fixture
def home(work):
    return Home(work.parent / "home")


@pytest.fixture
def use(run, home):
    """Runs a script with the tools, and fails if the sandbox has any planted credential."""
    def call(script, *tools, flags=()):
        search = f"! grep -rs {SECRET} {home.path} /run"
        return run.lines(f"set -e; {script}; {search}", *flags,
                         *(f"--tool={tool}" for tool in tools), env=home.env)
    return call


def install_npm_tool(home, prefix):
    node = ".nvm/versions/node/v22.1.0"
    home.interpreter(f"{node}/bin/node", "node")
    home.plant(f"{node}/etc/npmrc", f"{node}/lib/node_modules/npm/npmrc", ".nvm/.npmrc",
               f"{prefix}/etc/npmrc", ".claude/.credentials.json", ".local/bin/my-script",
               ".local/share/keyrings/login")
    home.program(f"{prefix}/lib/node_modules/@a/lint/cli.js",
                 'cat "$(dirname "$(readlink -f "$0")")/data"', "/bin/env node")
    home.write(f"{prefix}/lib/node_modules/@a/lint/data", "lint\n")
    home.link(f"{prefix}/bin/lint", "../lib/node_modules/@a/lint/cli.js")
    home.on_path(f"{prefix}/bin", f"{node}/bin")


@pytest.mark.kept_on("docker", "podman", "guest")
def test_npm_package_comes_with_its_node_and_without_credentials(use, home):
    install_npm_tool(home, ".local")
    assert use("lint", "lint") == ["node", "lint"]


@pytest.mark.parametrize("prefix", [".nvm/versions/node/v22.1.0", ".npm-global"])
def test_npm_prefix_comes_without_its_settings(use, home, prefix):
    install_npm_tool(home, prefix)
    assert use("lint", "lint") == ["node", "lint"]


@pytest.mark.kept_on("docker")
def test_tool_is_read_only_and_still_there_after_a_restart(vitro, start, home):
    install_npm_tool(home, ".local")
    sandbox = start("--tool", "lint", "-e", "PATH=/bin:/usr/bin", env=home.env)
    vitro("restart", sandbox.id)
    assert sandbox.lines(["lint"]) == ["node", "lint"]
    assert "Read-only" in sandbox("echo >>$(readlink -f $(which lint))", status=1).err
    assert sandbox.changes() == {}


@pytest.mark.kept_on("docker", "podman")
def test_files_outlast_a_tool_and_a_restart_finds_its_upgrade(vitro, start, home):
    for version in "12":
        home.program(f"v{version}/bin/kit", f"echo {version}")
        home.plant(f"v{version}/lib/.npmrc")
    sandbox = start("--tool", home.path / "v1/bin/kit", env=home.env)
    sandbox("echo work >/kept")
    vitro("stop", sandbox.id)
    shutil.rmtree(home.path / "v1")
    assert "/kept" in sandbox.changes()
    home.on_path("v2/bin")
    vitro("restart", sandbox.id, env=home.env)
    assert sandbox.lines(f"kit; cat /kept {home.path}/v2/lib/.npmrc") == ["2", "work"]


def test_restart_hides_a_new_credential_or_is_refused(vitro, start, home, work):
    tool = home.program("kit/bin/kit", "true")
    home.plant("kit/lib/.npmrc")
    free, fixed = start("--tool", tool), start("--tool", tool, "-v", f"{work}:/out:rw")
    home.plant("kit/lib/auth.json")
    assert "auth.json" in vitro.error_text("restart", fixed.id)
    (home.path / "kit/lib/.npmrc").unlink()
    vitro("restart", free.id)
    assert free.lines(f"cat {home.path}/kit/lib/auth.json") == []


def test_package_manager_that_is_a_tool_names_its_own_hosts(use, home):
    npm = home.program("bin/npm", """echo 'registry = "https://mirror.test/"'""")
    assert use("echo ran", npm, flags=("--allow-host", "@npm")) == ["ran"]


@pytest.mark.root
@pytest.mark.native
def test_npm_prefix_in_opt_comes_without_the_place_of_its_settings(vitro, busybox, home):
    home.program("opt/node/bin/node", "ls /opt/node")
    home.plant("opt/node/lib/node_modules/npm/npmrc", "opt/node/etc/other")
    private = vitro.under("unshare", "--mount", "sh", "-c", 'mount --bind "$0" /opt && exec "$@"',
                          home.path / "opt")
    assert private("run", *busybox, "--tool", "/opt/node/bin/node", "node").out == "bin\nlib\n"


def test_conda_keeps_its_settings_caches_and_other_environments(use, home):
    home.interpreter("miniforge3/bin/python3", "base")
    home.write("miniforge3/ssl/cacert.pem", "certificates\n")
    home.plant(*(f"miniforge3/{name}" for name in (
        ".condarc", "pip.conf", "conda-meta/history", "pkgs/urls.txt", "envs/other/lib/key",
        "etc/conda/activate.d/keys.sh", "share/pip/pip.conf")))
    home.on_path("miniforge3/bin")
    assert use(f"python3; cat {home.path}/miniforge3/ssl/*", "python3") == ["base", "certificates"]


def test_pipx_tool_comes_with_its_environment_and_the_base_interpreter(use, home):
    base = home.path / ".local/share/uv/python/cpython-3.12"
    venv = ".local/share/pipx/venvs/fmt"
    home.interpreter(f"{base}.4/bin/python3", "python")
    home.write(f"{base}.4/lib/os.py", "library\n")
    home.link(base, f"{base}.4")
    home.link(f"{venv}/bin/python", base / "bin/python3")
    home.write(f"{venv}/pyvenv.cfg", f"home = {base}/bin\n")
    home.program(f"{venv}/bin/fmt", f"cat {base}/lib/os.py", home.path / venv / "bin/python")
    home.link(".local/bin/fmt", home.path / venv / "bin/fmt")
    home.plant(f"{venv}/pip.conf", f"{venv}/pipx_metadata.json",
               ".local/share/uv/credentials/credentials.toml")
    home.on_path(".local/bin")
    assert use("fmt", "fmt") == ["python", "library"]


def test_script_of_pip_install_user_finds_its_packages(use, home):
    home.interpreter("python/bin/python3", "python")
    home.program(".local/bin/fmt", "cat $PYTHONUSERBASE/lib/python3.12/site-packages/fmt.py",
                 home.path / "python/bin/python3")
    home.write(".local/lib/python3.12/site-packages/fmt.py", "package\n")
    home.plant(".local/lib/other/key", ".local/share/key")
    home.on_path(".local/bin")
    assert use("fmt", "fmt") == ["python", "package"]


def test_home_directory_with_bin_and_lib_gives_only_the_program(use, home):
    home.program("bin/single", "echo single")
    home.plant("bin/deploy.sh", "lib/key")
    home.on_path("bin")
    assert use("single", "single") == ["single"]


def test_link_out_of_an_installation_is_not_followed(use, home):
    home.program("kit/bin/kit", "echo kit")
    home.link("kit/lib", home.path / ".ssh")
    home.link("kit/share", "..")
    assert use("kit", home.path / "kit/bin/kit") == ["kit"]


@pytest.mark.root
@pytest.mark.native
def test_directory_in_opt_comes_whole_but_for_its_credentials(vitro, busybox, home):
    home.program("opt/app/app", "cat /opt/app/plugins/a /opt/app/conf/settings.xml")
    home.write("opt/app/plugins/a", "plugin\n")
    home.write("opt/app/conf/licence", SECRET, 0o600)
    home.plant("opt/app/.env", "opt/app/conf/settings.xml", "opt/app/.ssh/key", "opt/other/key")
    private = vitro.under("unshare", "--mount", "sh", "-c", 'mount --bind "$0" /opt && exec "$@"',
                          home.path / "opt")
    done = private("run", *busybox, "--tool", "/opt/app/app", "sh", "-c",
                   f"app && ! grep -r {SECRET} /opt")
    assert done.out == "plugin\n<settings/>\n"


def test_pyenv_shim_leads_to_the_selected_version_without_running(use, run, home, work):
    for version in ("3.9.1", "3.12.2", "3.12.10", "3.12.11t"):
        home.interpreter(f".pyenv/versions/{version}/bin/python9", version)
        home.write(f".pyenv/versions/{version}/lib/os.py", "")
    home.program(".pyenv/shims/python9", f"export PYENV_ROOT=x; touch {work}/ran")
    home.interpreter("bin/python9", "system")
    home.on_path(".pyenv/shims", "bin")
    assert use("python9", "python9") == ["system"]
    home.write(".pyenv/version", "3.9.1\n")
    assert use("python9", "python9") == ["3.9.1"]
    (work.parent / ".python-version").write_bytes(b"\xef\xbb\xbf# 3.9.1\r\n2.7\r\n3.12\r\n")
    assert use("python9", "python9") == ["3.12.10"]
    home.env["PYENV_VERSION"] = "../.."
    assert "../.." in run.error_text("true", "--tool", "python9", env=home.env)
    assert not (work / "ran").exists()


def test_rustup_proxy_leads_to_the_selected_toolchain(use, home, work):
    for channel in ("stable", "nightly", "nightly-2025-01-01", "1.80"):
        home.program(f".rustup/toolchains/{channel}-{TRIPLE}/bin/cargo", "rustc")
        home.program(f".rustup/toolchains/{channel}-{TRIPLE}/bin/rustc", f"echo {channel}")
        home.write(f".rustup/toolchains/{channel}-{TRIPLE}/lib/std", "")
    os.link(home.program(".cargo/bin/rustup", "exit 1"), home.path / ".cargo/bin/cargo")
    home.plant(".cargo/credentials.toml", ".cargo/config.toml")
    home.on_path(".cargo/bin")
    settings = f'default_toolchain = "stable-{TRIPLE}"\n'
    home.write(".rustup/settings.toml", settings)
    assert use("cargo", "cargo") == ["stable"]
    (work / "rust-toolchain.toml").write_text("[toolchain]\nchannel = 'nightly' # for now\n")
    assert use("cargo", "cargo") == ["nightly"]
    home.write(".rustup/settings.toml", f'{settings}[overrides]\n"{work}" = "1.80-{TRIPLE}"\n')
    assert use("cargo", "cargo") == ["1.80"]


def test_tool_that_cannot_be_brought_in_is_explained(run, home):
    home.program(".asdf/shims/managed", "exec asdf exec managed")
    home.on_path(".asdf/shims")
    assert "own path" in run.error_text("true", "--tool", "managed", env=home.env)
    assert "no absent on your PATH" in run.error_text("true", "--tool", "absent")
    assert "--image host" in run.error_text("true", "--tool", "/usr/bin/env")


def test_system_program_needs_nothing_on_the_host_image(run_on_host):
    assert run_on_host.output("echo $PATH", "--tool", "/usr/bin/env") == run_on_host.output(
        "echo $PATH")


def test_tool_is_on_the_path_of_a_login_shell(run_on_host, home):
    tool = home.program("bin/single", "echo single")
    assert run_on_host.output(["bash", "-lc", "single"], "--tool", tool) == "single\n"
