#include "sandbox/launch/trust.h"

#include <fcntl.h>
#include <glob.h>

#include "base/io.h"
#include "base/text/base64.h"
#include "base/text/slice.h"
#include "engine/sandbox_config.h"
#include "sandbox/files/files.h"

#define PEM_STORE SHM "/.vitro/ca-certificates.crt"
#define JAVA_STORE SHM "/.vitro/cacerts"
#define JAVA_OPTIONS "JAVA_TOOL_OPTIONS"
#define MAX_STORE (4U << 20)
#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define PEM_END "-----END CERTIFICATE-----"

static const char *const system_stores[] = {
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem",
};

/* OpenSSL, Go and most Rust programs read the first. The others prefer a store of their own. */
static const char *const store_variables[] = {
	"SSL_CERT_FILE",       "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO",
	"CURL_CA_BUNDLE",      "DENO_CERT",	"GIT_SSL_CAINFO",
	"NODE_EXTRA_CA_CERTS", "PIP_CERT",	"REQUESTS_CA_BUNDLE",
};

static int append_file(const char *path, struct buffer *pem)
{
	TRY(read_file(AT_FDCWD, path, MAX_STORE, pem));
	return buffer_append(pem, "\n", 1);
}

static int read_system_store(struct buffer *pem)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_stores); i++)
		if (access(system_stores[i], R_OK) == 0)
			return append_file(system_stores[i], pem);
	return 0;
}

/* OpenSSL reads only the files that are named by a hash, such as 5ed36f99.0. */
static int read_directories(struct slice list, struct buffer *pem)
{
	while (list.size > 0) {
		const struct slice directory = slice_split(&list, ':');
		AUTO_FREE char *pattern =
			format_text("%.*s/????????.[0-9]", (int)directory.size, directory.at);
		AUTO(globfree) glob_t found = { 0 };

		if (!pattern || glob(pattern, 0, NULL, &found) == GLOB_NOSPACE)
			return -1;
		for (size_t i = 0; i < found.gl_pathc; i++)
			if (append_file(found.gl_pathv[i], pem) < 0 && errno == ENOMEM)
				return -1;
	}
	return 0;
}

int trust_read_host(struct buffer *pem, struct vitro_error *err)
{
	const char *file = getenv("SSL_CERT_FILE");

	if (file && file[0] && append_file(file, pem) < 0)
		return error_from_path(err, "cannot read %s, which SSL_CERT_FILE names", file);
	if ((pem->size == 0 && read_system_store(pem) < 0) ||
	    read_directories(slice_of(getenv("SSL_CERT_DIR")), pem) < 0)
		return error_from_errno(err, "cannot read this machine's CA certificates");
	return 0;
}

int trust_set_variables(struct trust *trust, struct strlist *env)
{
	const char *java = env_get(env, JAVA_OPTIONS);

	TRY(strlist_take(env,
			 format_text(JAVA_OPTIONS "=-Djavax.net.ssl.trustStore=" JAVA_STORE "%s%s",
				     java ? " " : "", java ? java : "")));
	for (size_t i = 0; i < ARRAY_SIZE(store_variables); i++) {
		const char *own = env_get(env, store_variables[i]);

		if (own && own[0] && !strlist_has(&trust->own_files, own))
			TRY(strlist_add(&trust->own_files, own));
		TRY(strlist_take(env, format_text("%s=" PEM_STORE, store_variables[i])));
	}
	return 0;
}

/* Takes only the certificates, since such a file may also have a private key. */
static int add_certificates(const struct buffer *text, struct strlist *certificates)
{
	struct slice rest = { buffer_text(text), text->size };

	while (slice_skip_past(&rest, PEM_BEGIN)) {
		const struct slice body = slice_before(rest, PEM_END);

		TRY(strlist_take(certificates, strndup(body.at, body.size)));
		rest = slice_between(slice_end(body), slice_end(rest));
	}
	return 0;
}

/* A store that cannot be read adds nothing, and would have been of no use to the workload either.
 */
static int add_from_sandbox(int control_fd, const char *path, struct strlist *certificates)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (files_read(control_fd, path, MAX_STORE, &(struct strlist){ 0 }, &text, NULL) < 0)
		return 0;
	return add_certificates(&text, certificates);
}

/* In an image without a store, Python and Node have their own, which the variables replace. */
static int collect_certificates(const struct trust *trust, int control_fd,
				struct strlist *certificates)
{
	AUTO_BUFFER struct buffer of_host = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(system_stores) && certificates->count == 0; i++)
		TRY(add_from_sandbox(control_fd, system_stores[i], certificates));
	if (certificates->count == 0)
		TRY(read_system_store(&of_host));
	TRY(add_certificates(&of_host, certificates));
	for (size_t i = 0; i < trust->own_files.count; i++)
		TRY(add_from_sandbox(control_fd, trust->own_files.items[i], certificates));
	return add_certificates(&trust->ca, certificates);
}

static int add_big_endian(struct buffer *out, uint64_t number, size_t size)
{
	while (size-- > 0)
		TRY(buffer_append(out, &(unsigned char){ (unsigned char)(number >> 8 * size) }, 1));
	return 0;
}

static int add_counted(struct buffer *out, struct slice bytes, size_t count_size)
{
	TRY(add_big_endian(out, bytes.size, count_size));
	return buffer_append(out, bytes.at, bytes.size);
}

/* A trusted certificate in a JKS file has a tag, an alias, a date, a type and its DER form. */
static int add_java_entry(struct buffer *entries, size_t number, const struct buffer *der)
{
	AUTO_FREE char *alias = format_text("%zu", number);

	TRY(alias ? add_big_endian(entries, 2, 4) : -1);
	TRY(add_counted(entries, slice_of(alias), 2));
	TRY(add_big_endian(entries, 0, 8));
	TRY(add_counted(entries, slice_of("X.509"), 2));
	return add_counted(entries, (struct slice){ der->data, der->size }, 4);
}

/* The JKS file ends without a digest, which Java reads only if it is given a password. */
static int format_stores(const struct strlist *certificates, struct buffer *pem,
			 struct buffer *java)
{
	AUTO_BUFFER struct buffer entries = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < certificates->count; i++) {
		const char *body = certificates->items[i];
		AUTO_BUFFER struct buffer der = { 0 };

		if (base64_decode(body, strlen(body), &der) < 0) {
			TRY(errno == EINVAL ? 0 : -1);
			continue;
		}
		TRY(buffer_printf(pem, PEM_BEGIN "%s" PEM_END "\n", body));
		TRY(add_java_entry(&entries, count++, &der));
	}
	TRY(add_big_endian(java, 0xfeedfeed00000002, 8));
	TRY(add_big_endian(java, count, 4));
	return buffer_append(java, entries.data, entries.size);
}

int trust_install(const struct trust *trust, int control_fd, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist certificates = { 0 };
	AUTO_BUFFER struct buffer pem = { 0 };
	AUTO_BUFFER struct buffer java = { 0 };
	int status;

	if (collect_certificates(trust, control_fd, &certificates) < 0 ||
	    format_stores(&certificates, &pem, &java) < 0)
		return error_from_errno(err, "cannot make the sandbox's trust store");
	status = files_write(control_fd, PEM_STORE, pem.data, pem.size, err);
	if (status == 0)
		status = files_write(control_fd, JAVA_STORE, java.data, java.size, err);
	if (status < 0)
		error_hint(err, "a secret bound to a host needs 1 MiB of writable space in " SHM);
	return status;
}

void trust_release(struct trust *trust)
{
	buffer_release(&trust->ca);
	strlist_release(&trust->own_files);
}
