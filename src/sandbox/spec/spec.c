/* Creates, copies and frees a spec, and implements the setters that do not concern files. */
#include "sandbox/spec/spec.h"

#include <fcntl.h>
#include <string.h>

#include "base/text/ascii.h"
#include "base/text/quantity.h"
#include "base/text/utf8.h"
#include "fs/path.h"
#include "sandbox/spec/setting.h"

#define MIN_MEMORY (4U << 20)
#define MIN_DISK (64U << 10)
#define MAX_SIZE (UINT64_C(1) << 56)
#define MAX_PIDS 4194304
#define MAX_PORTS 256
#define MAX_LABELS 256
#define MAX_LABEL_SIZE 16384
#define MAX_NAME_LENGTH 63
#define MAX_DURATION_MS (UINT64_C(100) * 365 * 86400000)

void copy_codec(struct wire *wire, void *object)
{
	struct copy *copy = object;

	wire_string(wire, &copy->from);
	wire_string(wire, &copy->to);
	wire_string(wire, &copy->resolved);
}

void wait_port_codec(struct wire *wire, void *object)
{
	struct wait_port *wait = object;

	wire_u32(wire, &wait->port);
	wire_u64(wire, &wait->timeout_ms);
}

struct vitro_spec spec_defaults(void)
{
	struct vitro_spec spec = { .scope = call_scope_current() };

	for (size_t i = 0; i < setting_count; i++)
		if (setting_table[i].default_value)
			setting_apply(&setting_table[i], &spec, setting_table[i].default_value,
				      NULL);
	/* A limit that nobody asked for may go unenforced. */
	for (size_t i = 0; i < LIMIT_COUNT; i++)
		spec.config.settings.limits[i].asked = false;
	return spec;
}

struct vitro_spec *vitro_spec_new(void)
{
	AUTO_FREE struct vitro_spec *spec = malloc(sizeof(*spec));

	if (!spec)
		return NULL;
	*spec = spec_defaults();
	spec->fetch.sessions = engine_sessions_new();
	return spec->fetch.sessions ? take_pointer(&spec) : NULL;
}

int spec_add_mirror_cache(struct vitro_spec *spec)
{
	if (spec->known_mirrors)
		return 0;
	spec->known_mirrors = malloc(sizeof(*spec->known_mirrors));
	if (!spec->known_mirrors)
		return -1;
	*spec->known_mirrors = (struct known_mirrors){ .lock = PTHREAD_MUTEX_INITIALIZER };
	return 0;
}

/* The file is read only at explicit offsets, so two descriptors can share it. */
static int share_stored_stream(struct copy *copy, const struct copy *from)
{
	copy->file = fcntl(from->file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	TRY(copy->file);
	copy->is_stored = true;
	return set_text(&copy->resolved, path_of_fd(copy->file).text, NULL);
}

struct vitro_spec *vitro_spec_copy(const struct vitro_spec *spec)
{
	AUTO_FREE struct vitro_spec *empty = calloc(1, sizeof(*empty));
	AUTO_SPEC struct vitro_spec *copy = NULL;

	if (!empty || wire_copy(spec_codec, empty, spec) < 0)
		return NULL;
	copy = take_pointer(&empty);
	copy->scope = spec->scope;
	vitro_spec_set_progress(copy, spec->fetch.progress, spec->fetch.context);
	vitro_spec_set_notice(copy, spec->fetch.notice, spec->fetch.notice_context);
	copy->fetch.sessions = engine_sessions_new();
	if (!copy->fetch.sessions || (spec->known_mirrors && spec_add_mirror_cache(copy) < 0))
		return NULL;
	for (size_t i = 0; i < spec->copy_count; i++)
		if (spec->copies[i].is_stored &&
		    share_stored_stream(&copy->copies[i], &spec->copies[i]) < 0)
			return NULL;
	return take_pointer(&copy);
}

static void free_caches(struct vitro_spec *spec)
{
	if (spec->known_mirrors) {
		buffer_release(&spec->known_mirrors->question);
		strlist_release(&spec->known_mirrors->hosts);
		free(spec->known_mirrors);
	}
	engine_sessions_free(spec->fetch.sessions);
}

struct vitro_spec *spec_derive(const struct vitro_spec *spec)
{
	struct vitro_spec *derived = vitro_spec_copy(spec);

	if (!derived)
		return NULL;
	free_caches(derived);
	derived->known_mirrors = spec->known_mirrors;
	derived->fetch.sessions = spec->fetch.sessions;
	derived->is_derived = true;
	return derived;
}

void vitro_spec_free(struct vitro_spec *spec)
{
	if (!spec)
		return;
	for (size_t i = 0; i < spec->copy_count; i++)
		if (spec->copies[i].is_stored)
			close(spec->copies[i].file);
	if (!spec->is_derived)
		free_caches(spec);
	wire_free(spec_codec, spec);
	free(spec);
}

int vitro_spec_set_engine(struct vitro_spec *spec, const char *engine, struct vitro_error *err)
{
	const struct engine *found;

	TRY(engine_find(engine, &found, err));
	return set_text(&spec->config.engine, engine, err);
}

int check_image(const char *image, struct vitro_error *err)
{
	return strcmp(image, HOST_IMAGE) == 0 ? 0 : image_reference_check(image, err);
}

int vitro_spec_set_image(struct vitro_spec *spec, const char *image, struct vitro_error *err)
{
	if (spec->config.rootfs)
		return error_set(err, VITRO_E_USAGE, "--image and --rootfs exclude each other");
	TRY(check_image(image, err));
	return set_text(&spec->config.image, image, err);
}

int vitro_spec_set_pull(struct vitro_spec *spec, const char *policy, struct vitro_error *err)
{
	static const char *const policies[] = {
		[PULL_MISSING] = "missing", [PULL_ALWAYS] = "always", [PULL_NEVER] = "never"
	};

	for (size_t i = 0; i < ARRAY_SIZE(policies); i++) {
		if (strcmp(policy, policies[i]) == 0) {
			spec->fetch.policy = (enum pull_policy)i;
			return 0;
		}
	}
	return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not a pull policy", policy), err,
			 "use missing, always or never");
}

void vitro_spec_set_notice(struct vitro_spec *spec, vitro_notice *notice, void *context)
{
	spec->fetch.notice = notice;
	spec->fetch.notice_context = context;
}

void vitro_spec_set_progress(struct vitro_spec *spec, vitro_progress *progress, void *context)
{
	spec->fetch.progress = progress;
	spec->fetch.context = context;
}

void vitro_spec_set_tied(struct vitro_spec *spec, bool tied)
{
	spec->config.settings.tied = tied;
}

void vitro_spec_set_image_command(struct vitro_spec *spec, bool image_command)
{
	spec->image_command = image_command;
}

static bool is_name(const char *text, size_t longest)
{
	size_t length = strspn(text, ALPHANUMERIC "_.-");

	return length > 0 && length <= longest && !text[length] && !strchr("_.-", text[0]);
}

int vitro_spec_set_runtime(struct vitro_spec *spec, const char *runtime, struct vitro_error *err)
{
	if (!is_name(runtime, 128))
		return with_hint(
			error_set(err, VITRO_E_USAGE, "'%s' is not a runtime's name", runtime), err,
			"name one that the engine knows, such as runsc");
	return set_text(&spec->config.runtime, runtime, err);
}

static int set_limit(struct vitro_spec *spec, enum vitro_limit limit, uint64_t value)
{
	spec->config.settings.limits[limit] = (struct limit){ .value = value, .asked = true };
	return 0;
}

static int set_size(struct vitro_spec *spec, enum vitro_limit limit, uint64_t bytes, uint64_t least,
		    struct vitro_error *err)
{
	if (bytes >= least && bytes <= MAX_SIZE)
		return set_limit(spec, limit, bytes);
	return with_hint(
		error_set(err, VITRO_E_USAGE, "a %s limit of %s is too %s", limit_name(limit),
			  describe_size(bytes).text, bytes < least ? "low" : "high"),
		err, "the minimum is %s, and a bare number is bytes: write it as 512m or 2g",
		least == MIN_MEMORY ? "4m" : "64k");
}

int vitro_spec_set_memory(struct vitro_spec *spec, uint64_t bytes, struct vitro_error *err)
{
	return set_size(spec, VITRO_MEMORY, bytes, MIN_MEMORY, err);
}

int vitro_spec_set_disk(struct vitro_spec *spec, uint64_t bytes, struct vitro_error *err)
{
	return set_size(spec, VITRO_DISK, bytes, MIN_DISK, err);
}

int vitro_spec_set_cpus(struct vitro_spec *spec, double cpus, struct vitro_error *err)
{
	/* The kernel's smallest quota is a hundredth of its period. */
	if (!(cpus >= 0.01 && cpus <= 1e9))
		return with_hint(
			error_set(err, VITRO_E_USAGE, "%g is not a usable number of CPUs", cpus),
			err, "give 0.01 or more, such as 0.5 or 2");
	return set_limit(spec, VITRO_CPUS, (uint64_t)(cpus * MILLICPUS + 0.5));
}

int vitro_spec_set_pids_limit(struct vitro_spec *spec, uint64_t pids, struct vitro_error *err)
{
	if (pids < 1 || pids > MAX_PIDS)
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "%llu is not a usable limit on processes",
					   (unsigned long long)pids),
				 err, "give a number from 1 to %d", MAX_PIDS);
	return set_limit(spec, VITRO_PIDS, pids);
}

static int set_any_limit(struct vitro_spec *spec, enum vitro_limit limit, double value,
			 struct vitro_error *err)
{
	const uint64_t whole = value >= 0x1p63 ? UINT64_MAX : value > 0 ? (uint64_t)value : 0;

	switch (limit) {
	case VITRO_MEMORY:
		return vitro_spec_set_memory(spec, whole, err);
	case VITRO_CPUS:
		return vitro_spec_set_cpus(spec, value, err);
	case VITRO_PIDS:
		return vitro_spec_set_pids_limit(spec, whole, err);
	case VITRO_DISK:
		return vitro_spec_set_disk(spec, whole, err);
	default:
		return error_set(err, VITRO_E_USAGE, "there is no limit %d", (int)limit);
	}
}

int vitro_spec_set_default_limit(struct vitro_spec *spec, enum vitro_limit limit, double value,
				 struct vitro_error *err)
{
	struct limit *limits = spec->config.settings.limits;
	struct vitro_spec checked = { 0 };

	TRY(set_any_limit(&checked, limit, value, err));
	if (!limits[limit].asked)
		limits[limit].value = checked.config.settings.limits[limit].value;
	return 0;
}

int check_duration(const char *what, uint64_t ms, struct vitro_error *err)
{
	if (ms <= MAX_DURATION_MS)
		return 0;
	return with_hint(
		error_set(err, VITRO_E_USAGE, "a %s of more than 100 years is too long", what), err,
		"0 is no %s", what);
}

int check_user(const char *user, struct vitro_error *err)
{
	const char *colon = strchr(user, ':');

	if (!user[0] || user[0] == '-' || colon == user ||
	    (colon && (!colon[1] || strchr(colon + 1, ':'))) || strpbrk(user, " \t\r\n"))
		return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not a user", user), err,
				 "write it as USER or USER:GROUP, each a name or a number");
	return 0;
}

int vitro_spec_set_user(struct vitro_spec *spec, const char *user, struct vitro_error *err)
{
	TRY(check_user(user, err));
	return set_text(&spec->config.settings.user, user, err);
}

void vitro_spec_set_read_only(struct vitro_spec *spec, bool read_only)
{
	spec->config.settings.read_only = read_only;
}

static int check_port(uint16_t port, size_t count, struct vitro_error *err)
{
	if (port == 0)
		return with_hint(error_set(err, VITRO_E_USAGE, "a port in the sandbox cannot be 0"),
				 err, "name the port that the server listens on");
	if (count == MAX_PORTS)
		return error_set(err, VITRO_E_TOO_LARGE, "more than %d ports", MAX_PORTS);
	return 0;
}

int vitro_spec_add_port(struct vitro_spec *spec, uint16_t host_port, uint16_t sandbox_port,
			struct vitro_error *err)
{
	struct port *port;

	TRY(check_port(sandbox_port, spec->config.port_count, err));
	port = ARRAY_ADD(spec->config.ports, spec->config.port_count);
	if (!port)
		return error_no_memory(err);
	*port = (struct port){ host_port, sandbox_port };
	return 0;
}

int vitro_spec_add_wait_port(struct vitro_spec *spec, uint16_t port, uint64_t timeout_ms,
			     struct vitro_error *err)
{
	struct wait_port *wait;

	TRY(check_port(port, spec->wait_port_count, err));
	wait = ARRAY_ADD(spec->wait_ports, spec->wait_port_count);
	if (!wait)
		return error_no_memory(err);
	*wait = (struct wait_port){ port, timeout_ms };
	return 0;
}

int check_name(const char *name, struct vitro_error *err)
{
	if (is_name(name, MAX_NAME_LENGTH))
		return 0;
	return with_hint(
		error_set(err, VITRO_E_USAGE, "'%s' cannot be a sandbox's name", name), err,
		"use up to %d letters, digits, '_', '.' and '-', starting with a letter or a digit",
		MAX_NAME_LENGTH);
}

int vitro_spec_set_name(struct vitro_spec *spec, const char *name, struct vitro_error *err)
{
	TRY(check_name(name, err));
	return set_text(&spec->name, name, err);
}

int vitro_spec_add_label(struct vitro_spec *spec, const char *label, struct vitro_error *err)
{
	if (!label[0] || label[0] == '=' || !utf8_is_valid(label, strlen(label)))
		return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not a label", label), err,
				 "write it as KEY=VALUE, in UTF-8");
	if (spec->config.labels.count == MAX_LABELS || strlen(label) > MAX_LABEL_SIZE)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "a sandbox has at most %d labels, of %d bytes each", MAX_LABELS,
				 MAX_LABEL_SIZE);
	return strlist_add(&spec->config.labels, label) < 0 ? error_no_memory(err) : 0;
}

int vitro_spec_set_ttl(struct vitro_spec *spec, uint64_t ms, struct vitro_error *err)
{
	TRY(check_duration("ttl", ms, err));
	spec->config.settings.ttl_ms = ms;
	return 0;
}

uint32_t spec_fixed_port(const struct vitro_spec *spec)
{
	for (size_t i = 0; i < spec->config.port_count; i++)
		if (spec->config.ports[i].host)
			return spec->config.ports[i].host;
	return 0;
}

void vitro_spec_set_cancel(struct vitro_spec *spec, const struct vitro_cancel *cancel)
{
	spec->scope.cancel = cancel;
}
