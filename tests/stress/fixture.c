/* Sets up the state directory and the files that the scenarios use. */
#include "scenarios.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"

/* Only a failing test waits so long. */
#define TIMEOUT_MS 30000
#define PAUSE_MS 50

static const char make_files[] =
	"set -e; umask 022; mkdir -p tree/directory target\n"
	"echo content >tree/a; ln tree/a tree/directory/twin; ln -s a tree/link\n"
	"tar -cf tree.tar -C tree .\n"
	"echo 'COLOUR=\"deep blue\"' >env\n"
	"cat >jobs <<'END'\n"
	"{\"argv\": [\"sh\", \"-c\", \"cat; echo $A $TOKEN\"], \"stdin\": \"in\", \"env\": {\"A\": \"b\"}}\n"
	"{\"argv\": 3}\n"
	"END\n"
	"echo '{\"dependencies\": {\"wanted\": \"1\"}}' >target/package.json\n"
	"cat >target/install.sh <<'END'\n"
	"mkdir -p /opt/node_modules/wanted /opt/node_modules/undeclared\n"
	"for name in wanted undeclared; do\n"
	"	echo '{\"name\": \"'$name'\", \"version\": \"1\"}' >/opt/node_modules/$name/package.json\n"
	"done\n"
	"echo \"export KEY=$TOKEN\" >>~/.profile\n"
	"/home/alice/bin/tool\n"
	"echo 'fatal error: no tool' >&2\n"
	"END\n";

static char directory[] = "/var/tmp/stress-XXXXXX";
static struct vitro_sandbox *shared;

/* NOLINTBEGIN(cert-env33-c): the commands are this file's own. */
int fixture_set_up(void **state)
{
	struct vitro_spec *spec;
	char home[PATH_MAX];
	int status;

	(void)state;
	if (!mkdtemp(directory) || chdir(directory) < 0 || system(make_files) != 0)
		return -1;
	snprintf(home, sizeof(home), "%s/state", directory);
	setenv("VITRO_HOME", home, 1);
	setenv("TOKEN", SECRET, 1);
	setenv("VITRO_ENGINE", "native", 1);
	setenv("VITRO_IMAGE", "host", 1);
	if (vitro_image_import(NULL, "tree.tar", SMALL_IMAGE, NULL, NULL, NULL) < 0)
		return -1;
	spec = vitro_spec_new();
	if (!spec)
		return -1;
	status = vitro_spec_set_name(spec, SHARED_SANDBOX, NULL);
	if (status == 0)
		status = vitro_sandbox_start(spec, NULL, &shared, NULL);
	vitro_spec_free(spec);
	return status;
}

int fixture_tear_down(void **state)
{
	const int status = shared ? vitro_sandbox_remove(shared, NULL) : 0;
	char command[64];

	(void)state;
	vitro_sandbox_free(shared);
	snprintf(command, sizeof(command), "rm -rf %s", directory);
	return system(command) == 0 ? status : -1;
}
/* NOLINTEND(cert-env33-c) */

/* Besides what belongs to the shared sandbox. */
static bool has_match(const char *pattern, char first[PATH_MAX])
{
	glob_t found;
	bool has = false;

	if (glob(pattern, 0, NULL, &found) != 0)
		return false;
	for (size_t i = 0; i < found.gl_pathc && !has; i++) {
		has = !strstr(found.gl_pathv[i], vitro_sandbox_id(shared));
		snprintf(first, PATH_MAX, "%s", found.gl_pathv[i]);
	}
	globfree(&found);
	return has;
}

static const char *find_leftover(void)
{
	static char first[PATH_MAX];
	AUTO_FREE char *images = NULL;
	const char *name;

	if (vitro_image_list(NULL, &images, NULL) < 0)
		return "a damaged store";
	if ((name = strstr(images, "\"out"))) {
		snprintf(first, sizeof(first), "%.*s", (int)strcspn(name + 1, "\""), name + 1);
		vitro_image_remove(NULL, first, NULL);
		return "an image";
	}
	if (has_match("state/sandboxes/????????????????????????????????*", first))
		return first;
	/*
	 * A helper may still be deleting. A directory that nothing holds is for the next sweep to
	 * take.
	 */
	for (int waited = 0; waited < TIMEOUT_MS; waited += PAUSE_MS) {
		AUTO_FREE char *report = NULL;

		if (!has_match("state/run/*", first))
			return NULL;
		usleep(waited > 0 ? PAUSE_MS * 1000 : 0);
		vitro_sandbox_prune("native", &report, NULL);
	}
	return first;
}

const char *fixture_leftover(void)
{
	const char *leftover = find_leftover();
	struct vitro_sandbox *sandbox = NULL;

	if (!leftover)
		return NULL;
	if (vitro_sandbox_open(basename(leftover), &sandbox, NULL) == 0)
		vitro_sandbox_remove(sandbox, NULL);
	vitro_sandbox_free(sandbox);
	return leftover;
}
