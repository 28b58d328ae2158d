"""`vitro image` as the tests call it, and a look into vitro's store."""

from . import leaks, schemas
from .oci import layout, tar_of_files
from .timing import wait_for


class Store:
    """One caller's images."""

    def __init__(self, vitro):
        self.vitro = vitro

    def __call__(self, *args, **options):
        return self.vitro("image", *args, **options)

    def add(self, name, image):
        self("import", "-", name, input=tar_of_files(layout(latest=image)))

    def images(self):
        return {row["name"]: row for row in schemas.parse("image-ls", self("ls", "--json").stdout)}

    def prune(self):
        return schemas.parse("image-prune", self("prune", "--json").stdout)

    def error(self, *args, **options):
        return schemas.parse("error", self(*args, "--json", status=125, **options).stdout)["error"]

    def refusal(self, *args, **options):
        """The error of a command that must leave the store as it was."""
        before = self.parts()
        error = self.error(*args, **options)
        assert self.parts() == before
        return error

    def parts(self, kind="*"):
        return sorted(path.name for path in self.vitro.home.glob(f"images/{kind}/*"))

    def flags(self, name):
        return "--pull", "never", "--image", name

    def output(self, name, script, *flags):
        return self.vitro("run", *self.flags(name), *flags, "sh", "-c", script).out

    def settle(self):
        """`vitro run` returns a moment before its sandbox's directory has gone."""
        wait_for(lambda: not leaks.scratch_of(self.vitro.home), "finished runs to go")

    def clear(self):
        """Only vitro can delete files that belong to the caller's other ids."""
        for sandbox in self.vitro.report("ls"):
            self.vitro("rm", "--force", sandbox["id"])
        self.settle()
        for name in self.images():
            self("rm", name)
        self.prune()
        assert self.parts() == []
