/* The spec's setters for the root directory, the project, copies, mounts and tmpfs. */
#include <string.h>
#include <sys/stat.h>

#include "base/text/number.h"
#include "fs/path.h"
#include "project/patterns.h"
#include "sandbox/files/host_stream.h"
#include "sandbox/spec/mount_policy.h"
#include "sandbox/spec/spec.h"

#define MAX_MOUNTS 256

static int resolve_directory(const char *what, const char *path, char **resolved,
			     struct vitro_error *err)
{
	struct stat st;

	*resolved = realpath(path, NULL);
	if (!*resolved || stat(*resolved, &st) < 0)
		return with_hint(error_from_path(err, "cannot use %s as %s", path, what), err,
				 "name a directory that exists");
	if (!S_ISDIR(st.st_mode))
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   "cannot use %s as %s: it is not a directory", path,
					   what),
				 err, "name a directory");
	return 0;
}

int vitro_spec_set_rootfs(struct vitro_spec *spec, const char *dir, struct vitro_error *err)
{
	AUTO_FREE char *resolved = NULL;

	if (spec->config.image)
		return error_set(err, VITRO_E_USAGE, "--image and --rootfs exclude each other");
	TRY(resolve_directory("the root directory", dir, &resolved, err));
	return set_text(&spec->config.rootfs, resolved, err);
}

int vitro_spec_set_project(struct vitro_spec *spec, const char *dir, const char *destination,
			   struct vitro_error *err)
{
	ENTER_SCOPE(spec->scope);
	AUTO_FREE char *source = NULL;
	AUTO_FREE char *target = NULL;

	if (destination && destination[0] != '/')
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "the project's place '%s' is not absolute", destination),
				 err, "start it with a slash");
	TRY(resolve_directory("the project", dir, &source, err));
	TRY(mount_policy_check_project(source, err));
	if (!(target = path_clean("/", destination ? destination : source)))
		return error_no_memory(err);
	TRY(mount_policy_check_target(target, err));
	TRY(set_text(&spec->config.settings.project, target, err));
	free(spec->config.project.source);
	spec->config.project.source = take_pointer(&source);
	return 0;
}

int vitro_spec_add_exclude(struct vitro_spec *spec, const char *pattern, struct vitro_error *err)
{
	return patterns_add(&spec->config.project.excludes, pattern, err);
}

int vitro_spec_add_include(struct vitro_spec *spec, const char *pattern, struct vitro_error *err)
{
	return patterns_add(&spec->config.project.includes, pattern, err);
}

int vitro_spec_allow_path(struct vitro_spec *spec, const char *dir, struct vitro_error *err)
{
	AUTO_FREE char *resolved = NULL;

	TRY(resolve_directory("an allowed path", dir, &resolved, err));
	return strlist_add(&spec->allowed_paths, resolved) < 0 ? error_no_memory(err) : 0;
}

int add_copy(struct copy **copies, size_t *count, const char *from, const char *to,
	     struct vitro_error *err)
{
	AUTO_FREE char *own_from = NULL;
	AUTO_FREE char *own_to = NULL;
	struct copy *copy;

	TRY(set_text(&own_from, from, err));
	TRY(set_text(&own_to, to, err));
	copy = ARRAY_ADD(*copies, *count);
	if (!copy)
		return error_no_memory(err);
	*copy = (struct copy){ .from = take_pointer(&own_from), .to = take_pointer(&own_to) };
	return 0;
}

/* Leaves `*file` unchanged unless the source is a stream. */
static int store_stream(const struct vitro_spec *spec, const char *source, int *file,
			struct vitro_error *err)
{
	ENTER_SCOPE(spec->scope);
	AUTO_CLOSE int stream = -1;
	struct stat st;

	TRY(host_stream_open_source(source, true, &stream, err));
	if (stream < 0 || (fstat(stream, &st) == 0 && S_ISDIR(st.st_mode)))
		return 0;
	return *file = host_stream_store(stream, source,
					 spec->config.settings.limits[VITRO_DISK].value, err);
}

int vitro_spec_add_copy(struct vitro_spec *spec, const char *source, const char *destination,
			struct vitro_error *err)
{
	AUTO_FREE char *resolved = NULL;
	AUTO_CLOSE int file = -1;
	struct copy *copy;

	if (destination && !destination[0])
		return with_hint(
			error_set(err, VITRO_E_USAGE, "the destination of %s is empty", source),
			err, "leave it out to copy into the working directory");
	TRY(store_stream(spec, source, &file, err));
	resolved = file >= 0 ? strdup(path_of_fd(file).text) : realpath(source, NULL);
	if (!resolved)
		return with_hint(error_from_path(err, "cannot copy %s", source), err,
				 "the source is a path on this machine");
	TRY(add_copy(&spec->copies, &spec->copy_count, source, destination, err));
	copy = &spec->copies[spec->copy_count - 1];
	copy->resolved = take_pointer(&resolved);
	copy->is_stored = file >= 0;
	copy->file = take_fd(&file);
	return 0;
}

static int clean_target(const struct sandbox_config *config, const char *path, char **target,
			struct vitro_error *err)
{
	bool is_taken = false;

	if (path[0] != '/')
		return with_hint(
			error_set(err, VITRO_E_USAGE, "the mount point '%s' is not absolute", path),
			err, "start it with a slash");
	if (config->share_count + config->tmpfs_count == MAX_MOUNTS)
		return error_set(err, VITRO_E_TOO_LARGE, "more than %d mounts", MAX_MOUNTS);
	*target = path_clean("/", path);
	if (!*target)
		return error_no_memory(err);
	for (size_t i = 0; i < config->share_count; i++)
		is_taken |= strcmp(config->shares[i].target, *target) == 0;
	for (size_t i = 0; i < config->tmpfs_count; i++)
		is_taken |= strcmp(config->tmpfs[i].target, *target) == 0;
	if (is_taken)
		return with_hint(error_set(err, VITRO_E_USAGE, "two mounts are at %s", *target),
				 err, "give each mount its own mount point");
	return mount_policy_check_target(*target, err);
}

int add_share(struct sandbox_config *config, const char *source, const char *destination,
	      enum share_origin origin, struct vitro_error *err)
{
	AUTO_FREE char *own_source = NULL;
	AUTO_FREE char *target = NULL;
	struct share *share;

	TRY(clean_target(config, destination, &target, err));
	TRY(set_text(&own_source, source, err));
	share = ARRAY_ADD(config->shares, config->share_count);
	if (!share)
		return error_no_memory(err);
	*share = (struct share){ take_pointer(&own_source), take_pointer(&target), false, origin };
	return 0;
}

int vitro_spec_add_mount(struct vitro_spec *spec, const char *source, const char *destination,
			 bool writable, struct vitro_error *err)
{
	ENTER_SCOPE(spec->scope);
	struct sandbox_config *config = &spec->config;
	AUTO_FREE char *resolved = NULL;

	TRY(mount_policy_resolve_source(source, &resolved, err));
	TRY(add_share(config, resolved, destination, SHARE_OF_USER, err));
	config->shares[config->share_count - 1].writable = writable;
	config->settings.writes_to_host |= writable;
	return 0;
}

static bool parse_number(const char *text, int base, uint32_t most, uint32_t *number)
{
	const int64_t value = parse_digits(slice_of(text), base, most);

	*number = (uint32_t)value;
	return value >= 0;
}

static bool parse_option(char *option, struct tmpfs *tmpfs)
{
	const char *name = strsep(&option, "=");

	if (option && strcmp(name, "size") == 0)
		return vitro_size_parse(option, &tmpfs->size, NULL) == 0 && tmpfs->size > 0;
	if (option && strcmp(name, "mode") == 0)
		return parse_number(option, 8, 07777, &tmpfs->mode);
	if (option && (strcmp(name, "uid") == 0 || strcmp(name, "gid") == 0))
		return parse_number(option, 10, UINT16_MAX,
				    name[0] == 'u' ? &tmpfs->uid : &tmpfs->gid);
	if (strcmp(name, "exec") == 0 || strcmp(name, "noexec") == 0)
		tmpfs->noexec = name[0] == 'n';
	else if (strcmp(name, "ro") == 0 || strcmp(name, "rw") == 0)
		tmpfs->read_only = name[1] == 'o';
	else if (strcmp(name, "nosuid") != 0 && strcmp(name, "nodev") != 0)
		return false;
	return !option;
}

int vitro_spec_add_tmpfs(struct vitro_spec *spec, const char *path, const char *options,
			 struct vitro_error *err)
{
	struct tmpfs tmpfs = { .mode = 01777 };
	AUTO_FREE char *target = NULL;
	AUTO_FREE char *list = NULL;
	struct tmpfs *added;

	TRY(clean_target(&spec->config, path, &target, err));
	TRY(set_text(&list, options && options[0] ? options : NULL, err));
	for (char *rest = list; rest;) {
		const char *option = options + (rest - list);

		if (!parse_option(strsep(&rest, ","), &tmpfs))
			return with_hint(
				error_set(err, VITRO_E_USAGE, "'%.*s' is not an option of a tmpfs",
					  (int)strcspn(option, ","), option),
				err,
				"the options are size=64m, mode=1777, uid=N, gid=N, noexec and ro");
	}
	added = ARRAY_ADD(spec->config.tmpfs, spec->config.tmpfs_count);
	if (!added)
		return error_no_memory(err);
	*added = tmpfs;
	added->target = take_pointer(&target);
	return 0;
}
