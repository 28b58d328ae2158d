/*
 * Asks a package manager which hosts it uses. The query runs in a separate sandbox with the same
 * image and environment but none of the user's files, which could otherwise extend the allow-list.
 */
#include <string.h>

#include "data/sandbox/pip_indexes.py.h"
#include "proto/request.h"
#include "sandbox/launch/network.h"
#include "sandbox/process/result.h"

#define QUERY_TIMEOUT_MS 120000

static const char pip_query[] = DATA_PIP_INDEXES;

static const struct manager {
	const char *rule;
	const char *argv[5];
	const char
		*before_url; /* the text before each URL in its output; "" if URLs start the line */
	const char *variables; /* how the names of those that configure it begin, or NULL */
} managers[] = {
	{ "@npm", { "npm", "config", "list", "--long" }, "registry = \"", "npm_config_" },
	{ "@pip", { "python3", "-c", pip_query }, "", "PIP_" },
	{ "@apt", { "apt-get", "--print-uris", "update" }, "'", NULL },
};

static const struct manager *find_manager(const char *rule)
{
	for (size_t i = 0; i < ARRAY_SIZE(managers); i++)
		if (strcmp(managers[i].rule, rule) == 0)
			return &managers[i];
	return NULL;
}

bool is_package_manager(const char *rule)
{
	return find_manager(rule) != NULL;
}

/* npm also prints overridden configuration values, on lines that start with ';'. */
static int parse_hosts(const struct manager *manager, const char *answer, struct strlist *hosts)
{
	int found = 0;

	for (const char *line = answer; *line; line += strcspn(line, "\n"), line += *line != '\0') {
		const size_t skip = strlen(manager->before_url);
		const char *at = memmem(line, strcspn(line, "\n"), manager->before_url, skip);
		struct endpoint_text host;
		struct url url;

		if (!at || line[0] == ';' || (at > line && at[-1] != ':') ||
		    !url_parse(at + skip, &url))
			continue;
		host = endpoint_format(&url.endpoint);
		if (!strlist_has(hosts, host.text))
			TRY(strlist_add(hosts, host.text));
		found++;
	}
	return found;
}

static int query_manager(const struct manager *manager, struct start_settings *startup,
			 const struct fetch_options *fetch, struct vitro_result **result,
			 struct vitro_error *err)
{
	const struct sandbox_config *real = &startup->config;
	AUTO_STRLIST struct strlist argv = { 0 }, env = { 0 };
	struct vitro_command command = { .streams = { -1, -1, -1 }, .max_output = 4U << 20 };
	AUTO_FREE struct share *shares = calloc(real->share_count + 1, sizeof(*shares));
	struct vitro_spec spec = spec_defaults();

	/* The secrets are not masked, since an index URL may be one. The output is never shown. */
	if (!shares || strlist_extend(&env, &real->settings.env) < 0 ||
	    strlist_extend(&env, &startup->secret_env) < 0 ||
	    strlist_add_all(&argv, manager->argv) < 0)
		return error_no_memory(err);
	/* The package manager may be a --tool. */
	for (size_t i = 0; i < real->share_count; i++)
		if (real->shares[i].origin != SHARE_OF_USER)
			shares[spec.config.share_count++] = real->shares[i];
	spec.config.shares = shares;
	spec.config.tool_path = real->tool_path;
	spec.fetch = *fetch;
	spec.config.engine = real->engine;
	spec.config.image = real->image;
	spec.config.rootfs = real->rootfs;
	spec.config.runtime = real->runtime;
	spec.config.cluster = real->cluster;
	spec.config.settings.user = real->settings.user;
	command.spawn = (struct spawn){ .argv = argv, .env = env, .timeout_ms = QUERY_TIMEOUT_MS };
	return vitro_run(&spec, &command, result, err);
}

static int find_mirrors_of(const struct manager *manager, struct start_settings *startup,
			   const struct fetch_options *fetch, struct vitro_error *err)
{
	AUTO_RESULT struct vitro_result *result = NULL;
	const char *problem = "names no http or https host";
	int found = 0;

	TRY(query_manager(manager, startup, fetch, &result, err));
	if (vitro_result_outcome(result) == VITRO_NOT_FOUND)
		problem = "is not there";
	else if (vitro_result_status(result) != 0)
		problem = "fails when it is asked for its configuration";
	else
		found = parse_hosts(manager, vitro_result_output(result, VITRO_STDOUT, NULL),
				    &startup->config.allowed.mirrors);
	if (found != 0)
		return found < 0 ? error_no_memory(err) : 0;
	return with_hint(error_set(err, VITRO_E_BAD_INPUT,
				   "cannot find the hosts of %s: in the image %s, %s %s",
				   manager->rule, start_settings_image_name(startup),
				   manager->rule + 1, problem),
			 err, "use an image that has it, or give --allow-host the hosts by name");
}

static int find_cached(struct start_settings *startup, const struct vitro_spec *spec,
		       struct vitro_error *err)
{
	struct strlist *mirrors = &startup->config.allowed.mirrors;
	struct known_mirrors *known = spec->known_mirrors;
	AUTO_BUFFER struct buffer question = { 0 };

	if (wire_encode(sandbox_config_codec, &startup->config, &question) < 0 ||
	    wire_encode(strlist_codec, &startup->secret_env, &question) < 0)
		return error_no_memory(err);
	if (question.size == known->question.size &&
	    memcmp(question.data, known->question.data, question.size) == 0)
		return strlist_extend(mirrors, &known->hosts) < 0 ? error_no_memory(err) : 0;
	for (size_t i = 0; i < ARRAY_SIZE(managers); i++)
		if (strlist_has(&startup->config.allowed.rules, managers[i].rule))
			TRY(find_mirrors_of(&managers[i], startup, &spec->fetch, err));
	buffer_release(&known->question);
	strlist_release(&known->hosts);
	if (strlist_extend(&known->hosts, mirrors) < 0 ||
	    buffer_append(&known->question, question.data, question.size) < 0)
		return error_no_memory(err);
	return 0;
}

/* A mirror is the user's choice if its URL is in a variable that they gave its package manager. */
static int find_own_mirrors(const struct manager *manager, const struct strlist *env,
			    struct allow_list *allowed)
{
	for (size_t i = 0; i < env->count && manager->variables; i++) {
		if (strncasecmp(env->items[i], manager->variables, strlen(manager->variables)) != 0)
			continue;
		for (const char *at = env->items[i]; (at = strpbrk(at, "= \t\n"));) {
			struct url url;

			if (url_parse(++at, &url) &&
			    strlist_has(&allowed->mirrors, endpoint_format(&url.endpoint).text))
				TRY(strlist_add(&allowed->own_mirrors,
						endpoint_format(&url.endpoint).text));
		}
	}
	return 0;
}

int network_find_mirrors(struct start_settings *startup, const struct vitro_spec *spec,
			 struct vitro_error *err)
{
	struct sandbox_config *config = &startup->config;
	int status;

	if (!spec->known_mirrors)
		return 0;
	pthread_mutex_lock(&spec->known_mirrors->lock);
	status = find_cached(startup, spec, err);
	pthread_mutex_unlock(&spec->known_mirrors->lock);
	/* The image's own variables have not been added yet. */
	for (size_t i = 0; i < ARRAY_SIZE(managers) && status == 0; i++)
		if (find_own_mirrors(&managers[i], &config->settings.env, &config->allowed) < 0 ||
		    find_own_mirrors(&managers[i], &startup->secret_env, &config->allowed) < 0)
			status = error_no_memory(err);
	return status;
}
