#include "workflow/audit/fetch/ecosystems.h"

#include "base/strlist.h"
#include "base/text/ascii.h"
#include "data/audit/fetch/apt_fetch.sh.h"
#include "data/audit/fetch/npm_fetch.js.h"
#include "data/audit/fetch/npm_import.js.h"
#include "data/audit/fetch/npm_set_up.js.h"
#include "data/audit/fetch/pip_fetch.py.h"
#include "data/audit/fetch/pip_import.py.h"
#include "data/audit/fetch/pip_query.py.h"

#define VENV_PYTHON (INSTALL_DIR "/.venv/bin/python")

static const struct ecosystem npm = {
	.prefix = "npm:",
	.manager = MANAGER_NPM,
	.example = "npm:left-pad, npm:@scope/name@1.2.3 or npm:./name.tgz",
	.image = "node:22",
	.rule = "@npm",
	.name_letters = ALPHANUMERIC "._-~",
	.separator = "@",
	.version_letters = ALPHANUMERIC "._-+^~<>=*| ",
	.file_suffixes = WORDS(".tgz", ".tar.gz", ".tar"),
	.file_name = "local.tgz",
	.fetch_script = DATA_NPM_FETCH,
	.fetch = WORDS("node", (FETCH_SCRIPT), FETCHED_DIR),
	.occupied =
		WORDS("package.json", "package-lock.json", "npm-shrinkwrap.json", "node_modules"),
	.set_up = WORDS("node", "-e", DATA_NPM_SET_UP, FETCHED_DIR, INSTALL_DIR),
	.install = WORDS("npm", "ci", "--prefix", INSTALL_DIR, "--ignore-scripts=false",
			 "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error",
			 "--logs-max=0", "--cache", (FETCHED_DIR "/cache")),
	/* npm 12 needs these. As flags, they would confuse an npm that does not know them. */
	.install_env = WORDS("npm_config_dangerously_allow_all_scripts=true",
			     "npm_config_allow_file=all", "npm_config_allow_remote=all"),
	.offline_flag = "--offline",
	.import_script = DATA_NPM_IMPORT,
	.import = WORDS("node", (IMPORT_SCRIPT), INSTALL_DIR),
};

static const struct ecosystem pypi = {
	.prefix = "pypi:",
	.manager = MANAGER_PIP,
	.example = "pypi:requests, 'pypi:requests[socks]==2.32.0' or pypi:./name-1.0.tar.gz",
	.image = "python:3.12",
	.rule = "@pip",
	.name_letters = ALPHANUMERIC "._-",
	.separator = "==",
	.version_letters = ALPHANUMERIC "._-+!*",
	.file_suffixes = WORDS(".whl", ".tar.gz", ".tgz", ".zip", ".tar.bz2"),
	.fetch_script = DATA_PIP_FETCH,
	.fetch = WORDS("python3", (FETCH_SCRIPT), FETCHED_DIR),
	.query = WORDS("python3", "-c", DATA_PIP_QUERY, FETCHED_DIR),
	.occupied = WORDS(".venv"),
	/* With -I, a venv.py in the working directory cannot take the module's place. */
	.set_up = WORDS("python3", "-I", "-m", "venv", "--without-pip", (INSTALL_DIR "/.venv")),
	.install = WORDS(VENV_PYTHON, "-m", "pip", "install", "--no-index", "--no-deps",
			 "--use-pep517", "--no-compile", "--no-cache-dir",
			 "--disable-pip-version-check", "--find-links", (FETCHED_DIR "/files"),
			 "-r", (FETCHED_DIR "/requirements.txt")),
	.install_env = WORDS(("PYTHONPATH=" FETCHED_DIR "/installer"), "PYTHONDONTWRITEBYTECODE=1"),
	.import_script = DATA_PIP_IMPORT,
	.import = WORDS(VENV_PYTHON, "-S", "-B", (IMPORT_SCRIPT), INSTALL_DIR),
};

static const struct ecosystem deb = {
	.prefix = "deb:",
	.manager = MANAGER_DPKG,
	.example = "deb:nano, deb:nano=7.2-1 or deb:./name.deb",
	.image = "debian:12",
	.rule = "@apt",
	.name_letters = LOWER_CASE DIGITS ".+-",
	.separator = "=",
	.version_letters = ALPHANUMERIC ".+-~:",
	.file_suffixes = WORDS(".deb"),
	.file_name = "_local.deb",
	.fetch_script = DATA_APT_FETCH,
	.fetch = WORDS("sh", (FETCH_SCRIPT), FETCHED_DIR),
	.install = WORDS("apt-get", "install", "--yes", "--reinstall", "--allow-downgrades",
			 "--no-install-recommends", "-o", "Dpkg::Use-Pty=false"),
	.install_env = WORDS("DEBIAN_FRONTEND=noninteractive"),
};

const struct ecosystem *ecosystem_of(const char *spec)
{
	static const struct ecosystem *const all[] = { &npm, &pypi, &deb };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (starts_with(spec, all[i]->prefix))
			return all[i];
	return NULL;
}
