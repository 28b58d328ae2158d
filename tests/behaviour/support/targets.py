"""`vitro build` as the tests call it."""

from . import schemas


class Builder:
    """`vitro build` for one name, which never pulls."""

    def __init__(self, vitro, name, base):
        self.vitro = vitro
        self.name = name
        self.base = base

    def args(self, target, *flags):
        base = ["--base", self.base] if self.base else []
        return ["build", "-t", self.name, "--pull=never", *base, *flags, target]

    def __call__(self, target, *flags, status=0, **options):
        done = self.vitro(*self.args(target, "--json", *flags), status=status, **options)
        return schemas.parse("build", done.stdout)

    def error(self, target, *flags, **options):
        return self.vitro.error(*self.args(target, *flags), **options)

    def run(self, *program, **options):
        return self.vitro("run", "--pull=never", "--image", self.name, "--", *program,
                          **options).out
