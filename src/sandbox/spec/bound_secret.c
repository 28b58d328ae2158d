#include "sandbox/spec/bound_secret.h"

#include <sys/random.h>

#include "base/secrets/secret_forms.h"
#include "base/text/ascii.h"
#include "data/sandbox/key_prefixes.list.h"
#include "sandbox/spec/spec.h"

#define MAX_SECRETS 64
/* A shorter value would occur in responses by chance, and be overwritten there. */
#define MIN_VALUE 8
#define MAX_VALUE 8192

static size_t public_prefix_size(const char *value)
{
	static const char *const prefixes[] = { DATA_KEY_PREFIXES };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(value, prefixes[i]) &&
		    strlen(value) >= strlen(prefixes[i]) + MIN_VALUE)
			return strlen(prefixes[i]);
	return 0;
}

/* The choice is for the whole value, since the kind of each character would give part of it away.
 */
static const char *alphabet_of(const char *text)
{
	static const char *const alphabets[] = { DIGITS "abcdef", DIGITS "ABCDEF",
						 DIGITS LOWER_CASE, DIGITS UPPER_CASE };

	for (size_t i = 0; i < ARRAY_SIZE(alphabets); i++) {
		const char *at = text;

		while (is_one_of(*at, alphabets[i]) || *at == '-')
			at++;
		if (!*at)
			return alphabets[i];
	}
	return ALPHANUMERIC;
}

/* It has the shape of the value: its prefix, and the separators of a login, a JWT or a UUID. */
static char *make_placeholder(const char *value)
{
	const size_t prefix_size = public_prefix_size(value);
	const char *alphabet = alphabet_of(value + prefix_size);
	const bool is_hex = strlen(alphabet) == 16;
	const char *separators = starts_with(value, "eyJ") ? "." : is_hex ? "-" : ":";
	AUTO_FREE char *placeholder = strdup(value);
	size_t random_count = 0;

	for (size_t i = prefix_size; placeholder && value[i]; i++)
		random_count += !is_one_of(value[i], separators);
	for (size_t i = prefix_size; placeholder && value[i]; i++) {
		uint32_t number;

		if (getrandom(&number, sizeof(number), 0) != sizeof(number))
			return NULL;
		if (!is_one_of(value[i], separators) || random_count < MIN_VALUE)
			placeholder[i] = alphabet[number % strlen(alphabet)];
	}
	return take_pointer(&placeholder);
}

/* A header cannot start or end with white space, which a value from a file often does. */
static int set_value(struct bound_secret *secret, const char *value, struct vitro_error *err)
{
	if (!value)
		return with_hint(
			error_set(err, VITRO_E_USAGE, "the secret %s is not set", secret->name),
			err,
			"export %s first: its value comes from the environment, and is never stored",
			secret->name);
	secret->value = secret_trimmed(value);
	if (!secret->value)
		return error_no_memory(err);
	if (strlen(secret->value) < MIN_VALUE || strlen(secret->value) > MAX_VALUE)
		return error_set(err, VITRO_E_USAGE,
				 "the secret %s must have %d to %d bytes to be bound to a host",
				 secret->name, MIN_VALUE, MAX_VALUE);
	for (const char *at = secret->value; *at; at++)
		if ((unsigned char)*at < ' ' || *at == '\x7f' || secret->value[0] == ' ')
			return error_set(
				err, VITRO_E_USAGE,
				"the secret %s is blank or has a control character, so no header can carry it",
				secret->name);
	return 0;
}

static int parse_hosts(const char *text, struct strlist *hosts, struct vitro_error *err)
{
	for (size_t size;; text += size + 1) {
		struct endpoint host;
		struct url url;

		size = strcspn(text, ",");
		if (url_parse(text, &url))
			return with_hint(error_set(err, VITRO_E_USAGE,
						   "a secret is bound to a host, not to a URL"),
					 err, "write it as %s",
					 endpoint_format(&url.endpoint).text);
		/* What follows an equals sign would be a value. */
		if (!endpoint_parse(text, size, false, &host))
			return with_hint(
				error_set(err, VITRO_E_USAGE, "a secret cannot be bound to '%.*s'",
					  (int)strcspn(text, ",="), text),
				err,
				"name each host in full, as in NAME@example.com,example.org:8443");
		if (strlist_add(hosts, endpoint_format(&host).text) < 0)
			return error_no_memory(err);
		if (!text[size])
			return 0;
	}
}

static struct bound_secret *find_secret(const struct bound_secrets *secrets, const char *name)
{
	for (size_t i = 0; i < secrets->count; i++)
		if (strcmp(secrets->items[i].name, name) == 0)
			return &secrets->items[i];
	return NULL;
}

static void release_secret(struct bound_secret *secret)
{
	wire_free(bound_secret_codec, secret);
}

static int add_secret(struct bound_secrets *secrets, struct bound_secret *secret,
		      struct vitro_error *err)
{
	struct bound_secret *known = find_secret(secrets, secret->name);

	if (known && strcmp(known->value, secret->value) != 0)
		return error_set(err, VITRO_E_USAGE, "the secret %s already has another value",
				 secret->name);
	if (known)
		return strlist_extend(&known->hosts, &secret->hosts) < 0 ? error_no_memory(err) : 0;
	if (secrets->count == MAX_SECRETS)
		return error_set(err, VITRO_E_TOO_LARGE, "cannot bind more than %d secrets",
				 MAX_SECRETS);
	secret->placeholder = make_placeholder(secret->value);
	if (!secret->placeholder || !(known = ARRAY_ADD(secrets->items, secrets->count)))
		return error_from_errno(err, "cannot make a placeholder for %s", secret->name);
	*known = *secret;
	*secret = (struct bound_secret){ 0 };
	return 0;
}

int vitro_spec_bind_secret(struct vitro_spec *spec, const char *name, const char *value,
			   const char *hosts, struct vitro_error *err)
{
	AUTO(release_secret) struct bound_secret secret = { 0 };

	if (!name[0] || strchr(name, '=') || strlen(name) > MAX_SECRET_NAME)
		return with_hint(error_set(err, VITRO_E_USAGE, "'%.*s' cannot be a secret's name",
					   (int)strcspn(name, "="), name),
				 err, "write it as NAME@HOST, with a name of at most %d bytes",
				 MAX_SECRET_NAME);
	if (spec->config.settings.network == NETWORK_OUTBOUND)
		return with_hint(
			error_set(
				err, VITRO_E_USAGE,
				"a secret bound to a host and --network outbound exclude each other"),
			err, "--allow-host '*' allows every public host");
	TRY(set_text(&secret.name, name, err));
	TRY(parse_hosts(hosts, &secret.hosts, err));
	TRY(set_value(&secret, value ? value : getenv(name), err));
	for (size_t i = 0; i < secret.hosts.count; i++)
		TRY(vitro_spec_allow_host(spec, secret.hosts.items[i], err));
	return add_secret(&spec->bound_secrets, &secret, err);
}

int bound_secrets_restore(struct bound_secrets *secrets, bool are_needed, struct vitro_error *err)
{
	for (size_t i = 0; i < secrets->count; i++) {
		struct bound_secret *secret = &secrets->items[i];
		const int status = set_value(secret, getenv(secret->name), are_needed ? err : NULL);

		if (status < 0 && are_needed)
			return status;
		if (status < 0)
			free(take_pointer(&secret->value));
	}
	return 0;
}

int bound_secrets_hide(const struct bound_secrets *secrets, struct strlist *list)
{
	for (size_t i = 0; i < secrets->count; i++)
		if (secrets->items[i].value)
			TRY(strlist_replace(list, secrets->items[i].value,
					    secrets->items[i].placeholder));
	return 0;
}
