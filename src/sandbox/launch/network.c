#include "sandbox/launch/network.h"

#include <string.h>

#include "base/text/base64.h"
#include "host/subprocess.h"

#define MAX_RULES 1024

static int conflicting_network_flags(struct vitro_error *err)
{
	return with_hint(error_set(err, VITRO_E_USAGE,
				   "--allow-host and --network outbound exclude each other"),
			 err, "--allow-host '*' allows ports 80 and 443 of every public host");
}

int vitro_spec_set_network(struct vitro_spec *spec, const char *mode, struct vitro_error *err)
{
	struct sandbox_config *config = &spec->config;
	const bool is_outbound = strcmp(mode, "outbound") == 0;

	if (strcmp(mode, "host") == 0 || strncmp(mode, "container:", strlen("container:")) == 0)
		return with_hint(
			error_set(err, VITRO_E_REFUSED,
				  "the network '%s' is refused: host namespaces are never offered",
				  mode),
			err, "use -p, --allow-host or --network outbound");
	if (!is_outbound && strcmp(mode, "none") != 0)
		return with_hint(error_set(err, VITRO_E_USAGE, "there is no network '%s'", mode),
				 err, "use none or outbound");
	if (config->settings.network == NETWORK_ALLOW_LIST)
		return is_outbound ? conflicting_network_flags(err) : 0;
	config->settings.network = is_outbound ? NETWORK_OUTBOUND : NETWORK_NONE;
	config->asks_for_network = true;
	return 0;
}

int vitro_spec_allow_host(struct vitro_spec *spec, const char *host, struct vitro_error *err)
{
	struct sandbox_config *config = &spec->config;
	struct endpoint rule;
	struct url url;

	if (config->settings.network == NETWORK_OUTBOUND)
		return conflicting_network_flags(err);
	if (url_parse(host, &url))
		return with_hint(
			error_set(err, VITRO_E_USAGE, "--allow-host takes a host, not a URL"), err,
			"write it as %s", endpoint_format(&url.endpoint).text);
	if (!is_package_manager(host) && !endpoint_parse(host, strlen(host), true, &rule))
		return with_hint(
			error_set(err, VITRO_E_USAGE, "'%s' is not a host to allow", host), err,
			"write one as example.com, example.com:8080, *.example.com, *, [::1]:80, "
			"@npm, @pip or @apt");
	if (config->allowed.rules.count == MAX_RULES)
		return error_set(err, VITRO_E_TOO_LARGE, "cannot allow more than %d hosts",
				 MAX_RULES);
	if (is_package_manager(host) && spec_add_mirror_cache(spec) < 0)
		return error_no_memory(err);
	if (strlist_add(&config->allowed.rules, host) < 0)
		return error_no_memory(err);
	config->settings.network = NETWORK_ALLOW_LIST;
	config->asks_for_network = true;
	return 0;
}

static int add_missing(struct strlist *list, const struct strlist *more)
{
	for (size_t i = 0; i < more->count; i++)
		if (!strlist_has(list, more->items[i]))
			TRY(strlist_add(list, more->items[i]));
	return 0;
}

int network_add_hosts(struct sandbox_config *config, const struct allow_list *added,
		      struct vitro_error *err)
{
	if (add_missing(&config->allowed.rules, &added->rules) < 0 ||
	    add_missing(&config->allowed.mirrors, &added->mirrors) < 0 ||
	    add_missing(&config->allowed.own_mirrors, &added->own_mirrors) < 0)
		return error_no_memory(err);
	if (added->rules.count > 0 && config->settings.network == NETWORK_NONE)
		config->settings.network = NETWORK_ALLOW_LIST;
	return 0;
}

static const char *first_variable(const char *lower, const char *upper)
{
	const char *value = getenv(lower);

	if (!value || !value[0])
		value = getenv(upper);
	return value && value[0] ? value : NULL;
}

static char *authorization_header(const struct url *url)
{
	AUTO_BUFFER struct buffer login = { 0 };
	AUTO_BUFFER struct buffer encoded = { 0 };

	if (!url->login)
		return strdup("");
	for (size_t i = 0; i < url->login_size; i++) {
		char digits[3] = "";
		char byte = url->login[i];

		if (byte == '%' && i + 2 < url->login_size &&
		    strspn(url->login + i + 1, "0123456789abcdefABCDEF") >= 2) {
			memcpy(digits, url->login + i + 1, 2);
			byte = (char)strtoul(digits, NULL, 16);
			i += 2;
		}
		if (buffer_append(&login, &byte, 1) < 0)
			return NULL;
	}
	if (buffer_append(&login, ":", !memchr(url->login, ':', url->login_size)) < 0 ||
	    base64_encode(login.data, login.size, &encoded) < 0)
		return NULL;
	return format_text("Proxy-Authorization: Basic %s\r\n", buffer_text(&encoded));
}

/* An unusable proxy setting is an error, because bypassing the proxy may violate local policy. */
static int find_upstream(const char *lower, const char *upper, struct upstream *upstream,
			 struct vitro_error *err)
{
	const char *value = first_variable(lower, upper);
	AUTO_FREE char *text = NULL;
	struct url url;

	if (!value)
		value = first_variable("all_proxy", "ALL_PROXY");
	if (!value)
		return 0;
	text = format_text("%s%s", strstr(value, "://") ? "" : "http://", value);
	/*
	 * With an unescaped '#' or '/' in the password, the user name would be parsed as the host.
	 */
	if (text && (!url_parse(text, &url) || url.is_secure || strchr(url.rest, '@')))
		return with_hint(
			error_set(err, VITRO_E_USAGE,
				  "the proxy in %s, %s or ALL_PROXY is not an http:// URL", lower,
				  upper),
			err,
			"--allow-host can go only through a plain HTTP proxy, "
			"and special characters in its credentials must be written as %%XX");
	if (!text || !(upstream->host = strdup(url.endpoint.host)) ||
	    !(upstream->login = authorization_header(&url)))
		return error_no_memory(err);
	upstream->port = url.endpoint.port;
	return 0;
}

static int parse_no_proxy(struct strlist *hosts)
{
	const char *list = first_variable("no_proxy", "NO_PROXY");

	while (list && *(list += strspn(list, ", "))) {
		const size_t length = strcspn(list, ", ");

		TRY(strlist_take(hosts, strndup(list, length)));
		list += length;
	}
	return 0;
}

static int copy_allow_list(const struct sandbox_config *config, struct plan *plan)
{
	struct allow_list *allowed = &plan->settings.allowed;

	TRY(wire_copy(allow_list_codec, allowed, &config->allowed));
	allowed->is_outbound = plan->settings.network == NETWORK_OUTBOUND;
	/* The configuration in the image "host" is the user's own. */
	if (has_host_files(config))
		TRY(strlist_extend(&allowed->own_mirrors, &allowed->mirrors));
	return wire_copy(allow_list_codec, &plan->network.allowed, allowed);
}

int network_plan(const struct engine *engine, const struct sandbox_config *config,
		 struct plan *plan, struct vitro_error *err)
{
	struct network_plan *network = &plan->network;
	struct settings *settings = &plan->settings;

	if (!plan->takes_commands)
		settings->network = NETWORK_NONE;
	if (settings->network != NETWORK_ALLOW_LIST &&
	    !(settings->network == NETWORK_OUTBOUND && engine->relays_outbound))
		return 0;
	settings->redirects = engine->redirects;
	if (copy_allow_list(config, plan) < 0)
		return error_no_memory(err);
	if (program_find("/usr/bin/getent", &network->resolver, NULL) < 0)
		TRY(program_find("getent", &network->resolver, err));
	if (settings->network == NETWORK_OUTBOUND)
		return 0;
	TRY(find_upstream("http_proxy", "HTTP_PROXY", &network->http_proxy, err));
	TRY(find_upstream("https_proxy", "HTTPS_PROXY", &network->https_proxy, err));
	return parse_no_proxy(&network->no_proxy) < 0 ? error_no_memory(err) : 0;
}
