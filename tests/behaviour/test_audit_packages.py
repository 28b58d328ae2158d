"""The packages that `vitro audit` finds after the real npm, pip and dpkg have run."""

import json

import pytest

from support import trees
from support.audits import Audit
from support.packages import wheel

pytestmark = [pytest.mark.tools, pytest.mark.host_paths, pytest.mark.trimmed_on("podman")]


@pytest.fixture
def target(work):
    (work / "target").mkdir()
    return work / "target"


@pytest.fixture
def audit(vitro, target):
    def call(script):
        report = Audit(vitro).report(["sh", "-ec", f"cd /work/target; {script}"],
                                     "--target", f"{target}:/work/target")
        assert report["result"]["exit_code"] == 0, report["result"]
        return report, [(row["manager"], row["name"], row["version"], row["declared_by"])
                        for row in report["packages"]]

    return call


def make_deb(vitro, directory, name, depends=""):
    tree = vitro.cwd / name
    trees.make(tree, {
        "DEBIAN/control": f"Package: {name}\nVersion: 1.0-1\nArchitecture: all\n{depends}"
                          "Maintainer: Test <test@localhost>\nDescription: A test\n",
        f"opt/{name}/data": "data\n"})
    vitro.tool("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", tree,
               directory / f"{name}.deb")


def test_packed_npm_package_passes_with_what_it_bundles(audit, vitro, work, target):
    trees.make(work / "package", {
        "package.json": json.dumps({
            "name": "@acme/tool", "version": "2.1.0", "bin": {"tool": "cli.js"},
            "dependencies": {"inner": "1"}, "bundleDependencies": ["inner"]}),
        "cli.js": "#!/usr/bin/env node\n",
        "node_modules/inner/package.json": json.dumps({"name": "inner", "version": "1.0.0"})})
    vitro.tool("tar", "czf", target / "packed.tgz", "package")

    report, packages = audit("npm install -g --prefix /opt/npm --offline --no-audit ./packed.tgz")

    assert packages == [("npm", "@acme/tool", "2.1.0", "packed.tgz"),
                        ("npm", "inner", "1.0.0", "dependency of @acme/tool")]
    assert (report["verdict"], report["findings"]) == ("pass", [])


def test_wheel_passes(audit, target):
    (target / "my_tool-1.0-py3-none-any.whl").write_bytes(wheel("my_tool", {
        "my_tool/__init__.py": "def main(): pass\n",
        "my_tool-1.0.dist-info/entry_points.txt": "[console_scripts]\nmy_tool = my_tool:main\n"}))

    report, packages = audit("/usr/bin/python3 -m pip install --no-index --break-system-packages"
                             " --root-user-action=ignore *.whl")

    assert packages == [("pip", "my_tool", "1.0", "my_tool-1.0-py3-none-any.whl")]
    assert (report["verdict"], report["findings"]) == ("pass", [])


def test_only_the_standard_files_of_a_new_venv_are_not_stray(audit):
    report, _ = audit("/usr/bin/python3 -m venv --without-pip ~/tool; echo x > ~/tool/bin/other")

    assert [(finding["rule"], finding["subject"].split("/tool/")[1])
            for finding in report["findings"]] == [("stray-file", "bin/other")]


@pytest.mark.root
def test_deb_that_the_target_names_passes(audit, vitro, target):
    make_deb(vitro, target, "acme-tool", "Depends: libacme (>= 1) | other\n")
    make_deb(vitro, target, "libacme")
    (target / "README.md").write_text("This installs `acme-tool`.\n")
    (target / "install.sh").write_text("dpkg -i *.deb\n")

    report, packages = audit("sh install.sh")

    assert packages == [("dpkg", "acme-tool", "1.0-1", "README.md"),
                        ("dpkg", "libacme", "1.0-1", "dependency of acme-tool")]
    assert (report["verdict"], report["findings"]) == ("pass", [])


@pytest.mark.root
@pytest.mark.native
def test_bundled_deb_fails_unless_the_user_installs_it(audit, vitro, target):
    make_deb(vitro, target, "undeclared")
    (target / "install.sh").write_text("dpkg -i *.deb\n")

    report, packages = audit("sh install.sh")
    assert (report["verdict"], packages) == ("fail", [("dpkg", "undeclared", "1.0-1", None)])

    report, packages = audit("dpkg -i *.deb")
    assert (report["verdict"], packages[0][3]) == ("pass", "undeclared.deb")
