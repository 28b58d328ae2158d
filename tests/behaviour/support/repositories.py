"""Git repositories on the host, of a user with a home directory of their own."""

import os
import subprocess

SECRET = "planted-credential"
PRIVATE_KEY = f"-----BEGIN PRIVATE KEY-----\n{'QUJD' * 16}\n-----END PRIVATE KEY-----\n"


class Developer:
    def __init__(self, vitro):
        self.vitro = vitro
        self.work = vitro.cwd
        self.home = self.work / "home"
        self.env = {"HOME": str(self.home), "XDG_CONFIG_HOME": "", "GIT_CONFIG_NOSYSTEM": "1"}
        self.write("home/.gitconfig", f"""
            [user]
            name = Dev Eloper
            email = dev@example.org
            [init]
            defaultBranch = main
            [protocol "file"]
            allow = always
            [github]
            token = {SECRET}
        """)

    def write(self, name, text):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def shell(self, script, directory="project"):
        inherited = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
        done = subprocess.run(["sh", "-ec", script], cwd=self.work / directory, text=True,
                              env={**inherited, **self.env}, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def repository(self, name="project", flags=""):
        """Makes one with two commits."""
        self.shell(f"""
            git init -q {flags} {name}; cd {name}; mkdir lib; echo 1 >file; echo {name} >lib/code
            git add .; git commit -qm first; echo 2 >>file; git commit -qam second
        """, ".")

    def run(self, script, *flags, project="project"):
        return self.vitro("run", "--project", project, *flags, "--", "sh", "-ec", script,
                          env=self.env)

    def start(self, *flags, project="project", name="work"):
        return self.vitro.start("--name", name, "--project", project, *flags, env=self.env)

    def git_files(self):
        """The contents of every file of every repository."""
        return {path: path.read_bytes() for path in self.work.rglob("*")
                if ".git" in path.parts and path.is_file()}
