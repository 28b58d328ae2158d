#include "base/text/flag_value.h"

#include <arpa/inet.h>
#include <locale.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text/ascii.h"
#include "base/text/number.h"

int value_split(const char *text, const char *cut, struct pair *pair, struct vitro_error *err)
{
	*pair = (struct pair){ .first = strdup(text) };
	if (!pair->first)
		return error_no_memory(err);
	if (cut) {
		pair->first[cut - text] = '\0';
		pair->second = pair->first + (cut - text) + 1;
	}
	return 0;
}

int value_parse_count(const char *text, uint64_t *count, struct vitro_error *err)
{
	const int64_t number = parse_digits(slice_of(text), 10, INT64_MAX);

	if (number < 0)
		return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not a count", text), err,
				 "write a whole number above 0, such as 64");
	*count = (uint64_t)number;
	return 0;
}

int value_parse_fraction(const char *text, double *number, struct vitro_error *err)
{
	/* The caller's locale may have a decimal comma. */
	const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	char *end;

	if (!plain)
		return error_no_memory(err);
	*number = strtod_l(text, &end, plain);
	freelocale(plain);
	if (end == text || *end || text[strspn(text, DIGITS ".")])
		return with_hint(
			error_set(err, VITRO_E_USAGE, "'%s' is not a positive number", text), err,
			"write a number above 0, such as 2 or 0.5");
	return 0;
}

static int parse_port_from(unsigned least, const char *text, uint16_t *port,
			   struct vitro_error *err)
{
	const int64_t number = parse_digits(slice_of(text), 10, UINT16_MAX);

	if (number < least)
		return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not a port", text), err,
				 "a port is one TCP port number, from 1 to 65535");
	*port = (uint16_t)number;
	return 0;
}

int value_parse_port(const char *text, uint16_t *port, struct vitro_error *err)
{
	return parse_port_from(1, text, port, err);
}

static int check_address(const char *address, struct vitro_error *err)
{
	static const char hint[] = "leave the address out, or write 127.0.0.1";
	struct in_addr v4;

	if (strcmp(address, "127.0.0.1") == 0 || strcmp(address, "localhost") == 0)
		return 0;
	if (strcmp(address, "[::1]") == 0 ||
	    (inet_pton(AF_INET, address, &v4) == 1 &&
	     ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET))
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "ports are published on 127.0.0.1, not on '%s'",
					   address),
				 err, hint);
	return with_hint(
		error_set(
			err, VITRO_E_REFUSED,
			"'%s' is refused: a published address other than loopback is never offered",
			address),
		err, hint);
}

/* Ends `text` at its last colon and returns what followed, or NULL if it has none. */
static char *cut_last_field(char *text)
{
	char *colon = strrchr(text, ':');

	if (!colon)
		return NULL;
	*colon = '\0';
	return colon + 1;
}

int value_parse_publish(const char *text, uint16_t *host_port, uint16_t *sandbox_port,
			struct vitro_error *err)
{
	AUTO_FREE char *fields = strdup(text);
	char *inner = fields ? cut_last_field(fields) : NULL;
	const char *outer = inner ? cut_last_field(fields) : NULL;

	if (!fields)
		return error_no_memory(err);
	if (!inner)
		return with_hint(
			error_set(err, VITRO_E_USAGE, "'%s' is not HOST_PORT:SANDBOX_PORT", text),
			err, "write 8080:80, or 0:80 to pick a free host port");
	if (outer)
		TRY(check_address(fields, err));
	if (!outer)
		outer = fields;
	else if (!*outer) /* Docker's 127.0.0.1::80 */
		outer = "0";
	if (strcmp(strchrnul(inner, '/'), "/tcp") == 0)
		*strchr(inner, '/') = '\0';
	TRY(parse_port_from(0, outer, host_port, err));
	return value_parse_port(inner, sandbox_port, err);
}

int value_parse_volume(const char *text, struct pair *paths, bool *writable,
		       struct vitro_error *err)
{
	char *source = strdup(text);

	if (!source)
		return error_no_memory(err);

	const char *last = cut_last_field(source);

	*writable = last && strcmp(last, "rw") == 0;
	if (*writable || (last && strcmp(last, "ro") == 0))
		last = cut_last_field(source);
	if (!last || *last != '/' || !*source) {
		free(source);
		return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not SRC:DST[:ro|rw]", text),
				 err,
				 "DST is an absolute path, as in ./data:/data or ./out:/out:rw");
	}
	*paths = (struct pair){ source, last };
	return 0;
}

int value_parse_copy(const char *text, struct pair *paths, struct vitro_error *err)
{
	const char *colon = strrchr(text, ':');
	struct stat status;

	if (colon && lstat(text, &status) == 0)
		colon = NULL;
	if (!*text || (colon && (colon == text || !colon[1])))
		return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not SRC[:DST]", text), err,
				 "write main.c, or ./data:/data");
	return value_split(text, colon, paths, err);
}
