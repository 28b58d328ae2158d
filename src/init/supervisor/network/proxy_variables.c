#include "init/supervisor/network/proxy_variables.h"

#include "proto/launch.h"

#define OWN_NAMES "localhost,127.0.0.1,::1," HOSTNAME ",ip6-localhost,0.0.0.0,127.0.0.0/8"

static int add_proxy(struct strlist *env, const char *name)
{
	return strlist_take(env, format_text("%s=http://127.0.0.1:%d", name, PROXY_PORT));
}

int proxy_variables_add(const struct settings *settings, bool is_redirected, struct strlist *env)
{
	/* Without redirection, the host's loopback can be reached only through the proxy. */
	const bool proxies_loopback =
		!is_redirected && allow_list_names_loopback(&settings->allowed);

	if (!has_proxy(settings) || (is_redirected && settings->allowed.is_outbound))
		return 0;
	TRY(add_proxy(env, "HTTP_PROXY"));
	TRY(add_proxy(env, "HTTPS_PROXY"));
	TRY(add_proxy(env, "https_proxy"));
	/* BusyBox would use this one for localhost too, and for HTTPS without a CONNECT. */
	TRY(is_redirected ? strlist_add(env, "http_proxy=") : add_proxy(env, "http_proxy"));
	TRY(strlist_add(env, proxies_loopback ? "NO_PROXY=" : "NO_PROXY=" OWN_NAMES));
	return strlist_add(env, proxies_loopback ? "no_proxy=" : "no_proxy=" OWN_NAMES);
}
