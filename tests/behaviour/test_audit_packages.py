"""The packages that `vitro audit` finds after the real npm, pip and dpkg have run."""

import json
import zipfile

import pytest

from support import schemas

pytestmark = [pytest.mark.tools, pytest.mark.host_paths]


@pytest.fixture
def target(work):
    (work / "target").mkdir()
    return work / "target"


@pytest.fixture
def audit(vitro, target):
    def call(script):
        done = vitro("audit", "--json", "--target", f"{target}:/work/target", "--",
                     "sh", "-ec", f"cd /work/target; {script}", status=None)
        report = schemas.parse("audit", done.stdout)
        assert report["result"]["exit_code"] == 0, report["result"]
        return report, [(row["manager"], row["name"], row["version"], row["declared_by"])
                        for row in report["packages"]]

    return call


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def make_wheel(folder, name, requires=""):
    with zipfile.ZipFile(folder / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", "def main(): pass\n")
        for file, text in {
            "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requires}",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"{name}-1.0.dist-info/{file}", text)


def make_deb(vitro, folder, name, depends=""):
    tree = vitro.cwd / name
    write_files(tree, {
        "DEBIAN/control": f"Package: {name}\nVersion: 1.0-1\nArchitecture: all\n{depends}"
                          "Maintainer: Test <test@localhost>\nDescription: A test\n",
        f"opt/{name}/data": "data\n"})
    vitro.tool("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", tree, folder / f"{name}.deb")


def test_packed_npm_package_passes_with_what_it_bundles(audit, vitro, work, target):
    write_files(work / "package", {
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
    make_wheel(target, "my_tool")

    report, packages = audit("/usr/bin/python3 -m pip install --no-index --break-system-packages"
                             " --root-user-action=ignore *.whl")

    assert packages == [("pip", "my_tool", "1.0", "my_tool-1.0-py3-none-any.whl")]
    assert (report["verdict"], report["findings"]) == ("pass", [])


def test_only_the_fittings_of_a_new_venv_are_not_stray(audit):
    report, _ = audit("/usr/bin/python3 -m venv --without-pip ~/tool; echo x > ~/tool/bin/other")

    assert [(finding["rule"], finding["subject"].split("/tool/")[1])
            for finding in report["findings"]] == [("stray-file", "bin/other")]


@pytest.mark.root
def test_deb_that_the_target_names_passes(audit, vitro, target):
    make_deb(vitro, target, "acme-tool", "Depends: libacme (>= 1) | other\n")
    make_deb(vitro, target, "libacme")
    (target / "README.md").write_text("This installs `acme-tool`.\n")

    report, packages = audit("dpkg -i *.deb")

    assert packages == [("dpkg", "acme-tool", "1.0-1", "README.md"),
                        ("dpkg", "libacme", "1.0-1", "dependency of acme-tool")]
    assert (report["verdict"], report["findings"]) == ("pass", [])


@pytest.mark.root
@pytest.mark.native
def test_deb_that_comes_along_unannounced_fails(audit, vitro, target):
    make_deb(vitro, target, "stowaway")

    report, packages = audit("dpkg -i *.deb")

    assert (report["verdict"], packages) == ("fail", [("dpkg", "stowaway", "1.0-1", None)])
