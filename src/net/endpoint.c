#include "net/endpoint.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text/ascii.h"
#include "base/text/number.h"

static bool is_name(const char *name)
{
	do {
		size_t length = strspn(name, LOWER_CASE DIGITS "-_");

		if (length == 0 || length > 63 || name[0] == '-')
			return false;
		name += length;
	} while (*name == '.' && name++);
	return !*name;
}

static bool parse_host(const char *text, size_t size, bool is_pattern, char *host)
{
	struct address address;

	size -= size > 1 && text[size - 1] == '.';
	if (size > MAX_HOST_LENGTH || memchr(text, '\0', size))
		return false;
	for (size_t i = 0; i < size; i++)
		host[i] = ascii_lower(text[i]);
	host[size] = '\0';
	if (address_parse(host, &address)) {
		snprintf(host, MAX_HOST_LENGTH + 1, "%s", address_format(&address).text);
		return true;
	}
	if (is_pattern && host[0] == '*')
		return !host[1] || (host[1] == '.' && is_name(host + 2));
	return is_name(host);
}

bool endpoint_parse(const char *text, size_t size, bool is_pattern, struct endpoint *endpoint)
{
	const char *end = text + size;
	const char *colon = memrchr(text, ':', size);
	const char *bracket = size > 0 && text[0] == '[' ? memchr(text, ']', size) : NULL;
	int64_t port;

	endpoint->port = 0;
	if (bracket) {
		if (!memchr(text, ':', (size_t)(bracket - text)) ||
		    (bracket + 1 < end && bracket + 1 != colon))
			return false;
		colon = bracket + 1 < end ? colon : NULL;
		text++;
	} else if (colon && memchr(text, ':', (size_t)(colon - text))) {
		colon = NULL;
	}
	port = colon ? parse_digits(slice_between(colon + 1, end), 10, UINT16_MAX) : 0;
	if (colon && port <= 0)
		return false;
	endpoint->port = (uint16_t)port;
	end = bracket ? bracket : colon ? colon : end;
	return parse_host(text, (size_t)(end - text), is_pattern, endpoint->host);
}

struct endpoint_text endpoint_format(const struct endpoint *endpoint)
{
	const bool is_ipv6 = strchr(endpoint->host, ':');
	struct endpoint_text out;

	snprintf(out.text, sizeof(out.text), endpoint->port ? "%s%s%s:%u" : "%s%s%s",
		 is_ipv6 ? "[" : "", endpoint->host, is_ipv6 ? "]" : "", endpoint->port);
	return out;
}

bool host_is_localhost(const char *host)
{
	return strcmp(host, "localhost") == 0 || strcmp(host, "127.0.0.1") == 0 ||
	       strcmp(host, "::1") == 0;
}

bool url_parse(const char *text, struct url *url)
{
	const char *at;
	size_t size;

	*url = (struct url){ .is_secure = strncasecmp(text, "https://", 8) == 0 };
	if (!url->is_secure && strncasecmp(text, "http://", 7) != 0)
		return false;
	text += url->is_secure ? 8 : 7;
	size = strcspn(text, "/?# \t\r\n'\"");
	url->rest = text + size;
	at = memrchr(text, '@', size);
	if (at) {
		url->login = text;
		url->login_size = (size_t)(at - text);
		text = at + 1;
	}
	if (!endpoint_parse(text, (size_t)(url->rest - text), false, &url->endpoint))
		return false;
	if (url->endpoint.port == 0)
		url->endpoint.port = url->is_secure ? 443 : 80;
	return true;
}

bool is_loopback_name(const char *host)
{
	struct address address;

	return strcmp(host, "localhost") == 0 ||
	       (address_parse(host, &address) && address_scope(&address) == SCOPE_LOOPBACK);
}
