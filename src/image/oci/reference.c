#include "image/oci/reference.h"

#include <stdio.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz" DIGITS
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

#define DEFAULT_SERVER "registry-1.docker.io"
#define OFFICIAL "library/"

bool is_default_registry(const char *host)
{
	return strcmp(host, DEFAULT_REGISTRY) == 0 || strcmp(host, DEFAULT_SERVER) == 0 ||
	       strcmp(host, "index." DEFAULT_REGISTRY) == 0;
}

const char *reference_server(const struct reference *reference)
{
	return is_default_registry(reference->registry) ? DEFAULT_SERVER : reference->registry;
}

static bool is_port(const char *text)
{
	size_t length = strspn(text, DIGITS);

	return length > 0 && length <= 5 && !text[length] && strtol(text, NULL, 10) <= 65535;
}

static bool is_registry(const char *text)
{
	if (*text == '[') {
		size_t length = strspn(++text, DIGITS "abcdefABCDEF:");

		if (length < 2 || text[length] != ']')
			return false;
		text += length + 1;
	} else {
		for (;; text++) {
			size_t length = strspn(text, LOWER UPPER "-");

			if (length == 0 || text[0] == '-' || text[length - 1] == '-')
				return false;
			text += length;
			if (*text != '.')
				break;
		}
	}
	return !*text || (*text == ':' && is_port(text + 1));
}

/* A repository is words joined by one of / . _ __ or by any number of dashes. */
static bool is_repository(const char *text)
{
	for (;;) {
		size_t length = strspn(text, LOWER);

		if (length == 0)
			return false;
		text += length;
		if (!*text)
			return true;
		if (*text == '-')
			text += strspn(text, "-");
		else if (strchr("/._", *text))
			text += strncmp(text, "__", 2) == 0 ? 2 : 1;
		else
			return false;
	}
}

static bool is_tag(const char *text)
{
	size_t length = strspn(text, LOWER UPPER "_.-");

	return length > 0 && length <= TAG_MAX && !text[length] && !strchr(".-", text[0]);
}

static char *cut_at(char *separator)
{
	if (separator)
		*separator++ = '\0';
	return separator;
}

/* Splits off the first component if a dot, a port or a capital letter shows that it is a host. */
static const char *cut_registry(char **path)
{
	char *first = *path;
	size_t length = strcspn(first, "/");

	if (!first[length] ||
	    (strcspn(first, ".:" UPPER) > length && strncmp(first, "localhost/", length + 1) != 0))
		return DEFAULT_REGISTRY;
	*path = cut_at(first + length);
	return is_default_registry(first) ? DEFAULT_REGISTRY : first;
}

static bool format_name(struct reference *reference)
{
	bool is_default = is_default_registry(reference->registry);
	const char *path = reference->repository;

	if (is_default && strncmp(path, OFFICIAL, strlen(OFFICIAL)) == 0 &&
	    !strchr(path + strlen(OFFICIAL), '/'))
		path += strlen(OFFICIAL);
	/* Left bare, "docker.io/a.b/c" would read as an image of the registry a.b. */
	if (strchr(path, '/') && (strcspn(path, ".") < strcspn(path, "/") ||
				  strncmp(path, "localhost/", strlen("localhost/")) == 0))
		is_default = false;
	return snprintf(reference->name, sizeof(reference->name), "%s%s%s%s%s",
			is_default ? "" : reference->registry, is_default ? "" : "/", path,
			*reference->tag ? ":" : "@" DIGEST_PREFIX,
			*reference->tag ? reference->tag : reference->digest.hex) <= REFERENCE_MAX;
}

/* Returns what is wrong, or NULL. */
static const char *split_reference(char *path, struct reference *reference)
{
	const char *digest = cut_at(strchr(path, '@'));
	const char *registry = cut_registry(&path);
	const char *tag = cut_at(strchr(path, ':'));
	bool is_official = is_default_registry(registry) && !strchr(path, '/');

	if (!is_registry(registry))
		return "its registry is not HOST or HOST:PORT";
	if (!is_repository(path))
		return strpbrk(path, UPPER) ? "a repository's name must be lower case"
					    : "a repository's name is words joined by / . _ or -";
	if (tag && !is_tag(tag))
		return "a tag is up to 128 letters, digits, _ . and -, and starts with no . or -";
	if (digest && digest_parse(digest, &reference->digest, NULL) < 0)
		return "a digest is sha256: and 64 lower-case hex digits";
	snprintf(reference->registry, sizeof(reference->registry), "%s", registry);
	snprintf(reference->repository, sizeof(reference->repository), "%s%s",
		 is_official ? OFFICIAL : "", path);
	if (!digest)
		snprintf(reference->tag, sizeof(reference->tag), "%s", tag ? tag : "latest");
	return format_name(reference) ? NULL : "with its tag it is longer than 255 characters";
}

int reference_parse(const char *text, struct reference *reference, struct vitro_error *err)
{
	char copy[REFERENCE_MAX + 1];
	const char *fault = "it is longer than 255 characters";

	*reference = (struct reference){ 0 };
	if (strstr(text, "://"))
		fault = "it must not start with a scheme such as https://";
	else if (snprintf(copy, sizeof(copy), "%s", text) <= REFERENCE_MAX)
		fault = split_reference(copy, reference);
	if (!fault)
		return 0;
	return with_hint(
		error_set(err, VITRO_E_USAGE, "'%.300s' is not an image's name: %s", text, fault),
		err,
		text[0] == '/' || text[0] == '.'
			? "give a directory to --rootfs, and an archive to `vitro image import`"
			: "write [REGISTRY/]REPOSITORY[:TAG][@DIGEST], such as alpine:3.20");
}

int reference_parse_new(const char *text, struct reference *reference, struct vitro_error *err)
{
	TRY(reference_parse(text, reference, err));
	if (strcmp(text, "host") == 0)
		return error_set(err, VITRO_E_USAGE,
				 "the name 'host' is reserved for this machine's own programs");
	if (!*reference->tag)
		return error_set(err, VITRO_E_USAGE, "a new image takes a tag, not a digest: %s",
				 text);
	return 0;
}

bool reference_matches(const struct reference *reference, const char *text)
{
	struct reference other;

	return text && reference_parse(text, &other, NULL) == 0 &&
	       strcmp(other.name, reference->name) == 0;
}
