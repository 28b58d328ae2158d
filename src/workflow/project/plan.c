#include "workflow/project/plan.h"

#include <fcntl.h>
#include <sys/random.h>

#include "fs/path.h"
#include "fs/walk.h"
#include "git/libgit2.h"
#include "sandbox/files/change_list.h"
#include "workflow/project/holds.h"
#include "workflow/project/host_file.h"
#include "workflow/project/host_renames.h"
#include "workflow/project/renames.h"

void plan_release(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		free(plan->steps[i].merged);
	free(plan->steps);
	strlist_release(&plan->host_paths);
}

/* Another apply may have moved a path's base since the changes were collected. */
static int add_steps(struct plan *plan, const struct applied *applied, struct vitro_error *err)
{
	const struct vitro_changes *changes = plan->changes;
	AUTO_FREE const char **holds = NULL;

	TRY(holds_find(changes, &holds, err));
	if (!(plan->steps = calloc(changes->count + 1, sizeof(*plan->steps))))
		return error_no_memory(err);
	for (size_t i = 0; i < changes->count; i++) {
		const struct project_change *change = &changes->items[i];
		const struct version *old = applied_find(applied, change->path);

		if (!old || !is_same_version(old, &change->new))
			plan->steps[plan->count++] = (struct step){
				.path = change->path,
				.old = old ? *old : change->old,
				.new = change->new,
				.hold = holds[i],
				.host_path = change->path,
			};
	}
	return 0;
}

static int merge_text(struct step *step, const struct version *base, const struct version *host,
		      struct vitro_error *err)
{
	const struct version *versions[] = { base, host, &step->new };
	git_merge_file_input inputs[ARRAY_SIZE(versions)];
	git_merge_file_result merged;
	const struct libgit2 *git;

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (!S_ISREG(versions[i]->mode) || is_binary(versions[i])) {
			step->conflict = "changed on both sides, and is not text";
			return 0;
		}
		inputs[i] = (git_merge_file_input){ .version = GIT_MERGE_FILE_INPUT_VERSION,
						    .ptr = versions[i]->data,
						    .size = versions[i]->size };
	}
	TRY(libgit2_load(&git, err));
	if (git->git_merge_file(&merged, &inputs[0], &inputs[1], &inputs[2], NULL) < 0)
		return error_set(err, VITRO_E_IO, "cannot merge %.600s: %s", step->path,
				 libgit2_reason(git));
	if (!merged.automergeable)
		step->conflict = "the same lines were changed on both sides";
	else if ((step->merged = malloc(merged.len + 1)) && merged.len > 0)
		memcpy(step->merged, merged.ptr, merged.len);
	step->result.size = merged.len;
	step->result.data = step->merged;
	git->git_merge_file_result_free(&merged);
	return step->conflict || step->merged ? 0 : error_no_memory(err);
}

/* Sets the step's result, or its conflict. */
static int merge(struct step *step, const struct version *base, const struct version *host,
		 struct vitro_error *err)
{
	const struct version *new = &step->new;

	step->result = *new;
	if (is_same_version(host, base) || is_same_version(host, new))
		return 0;
	if (!base->mode)
		step->conflict = "the host has another file of this name";
	else if (!host->mode)
		step->conflict = "changed in the sandbox, but deleted on the host";
	else if (!new->mode)
		step->conflict = "deleted in the sandbox, but changed on the host";
	else if (((base->mode ^ host->mode) | (base->mode ^ new->mode)) & S_IFMT)
		step->conflict = "changed on both sides, and is a symbolic link on one";
	if (step->conflict)
		return 0;
	if (new->mode == base->mode)
		step->result.mode = host->mode;
	if (is_same_data(host, base) || is_same_data(host, new))
		return 0;
	if (!is_same_data(new, base))
		return merge_text(step, base, host, err);
	if (!(step->merged = malloc(host->size + 1)))
		return error_no_memory(err);
	step->result.size = host->size;
	step->result.data = memcpy(step->merged, host->data, host->size);
	return 0;
}

/* Returns whether the file could be read. */
static bool read_host(struct plan *plan, struct step *step, struct host_file *host)
{
	if (host_file_read(plan->root, step->host_path, host) < 0) {
		plan->is_busy |= is_absent(errno);
		step->conflict = strerrordesc_np(errno);
	} else if (host->st.st_mode && !host->version.mode && !S_ISDIR(host->st.st_mode)) {
		step->conflict = "the host has a special file of this name";
	}
	step->before = version_identify(&plan->key, &host->version);
	return !step->conflict;
}

static bool can_keep_owner(const struct stat *st)
{
	return geteuid() == 0 || !S_ISREG(st->st_mode) ||
	       (st->st_uid == geteuid() && (st->st_gid == getegid() || group_member(st->st_gid)));
}

/* The step's result is known. */
static void finish_step(struct plan *plan, struct step *step, const struct host_file *host)
{
	step->writes = !step->conflict && !is_same_version(&step->result, &host->version);
	if (step->writes && host->has_writer) {
		step->conflict = "a program on the host has it open for writing";
		plan->is_busy = true;
	} else if (step->writes && S_ISREG(step->result.mode) && !can_keep_owner(&host->st)) {
		step->conflict = "it belongs to another user or group";
	}
}

static int plan_file(struct plan *plan, struct step *step, struct vitro_error *err)
{
	HOST_FILE(host);
	const bool is_read = read_host(plan, step, &host);

	if (step->hold && !(is_read && is_same_version(&host.version, &step->new))) {
		step->conflict = NULL;
		return 0;
	}
	step->hold = NULL;
	if (is_read)
		TRY(merge(step, &step->old, &host.version, err));
	finish_step(plan, step, &host);
	return 0;
}

static int plan_rename(struct plan *plan, struct step *from, struct step *to,
		       struct vitro_error *err)
{
	HOST_FILE(old);
	HOST_FILE(new);

	from->result = from->new;
	if (!read_host(plan, from, &old) || !read_host(plan, to, &new))
		return 0;
	if (is_same_version(&old.version, &from->old)) {
		TRY(merge(to, &to->old, &new.version, err));
	} else if (S_ISREG(old.version.mode)) {
		TRY(merge(to, &from->old, &old.version, err));
		if (!to->conflict && new.version.mode &&
		    !is_same_version(&new.version, &to->result))
			to->conflict = "the host has another file of this name";
		to->source = from;
		from->is_source = true;
	} else if (!old.version.mode && new.version.mode) {
		TRY(merge(to, &from->old, &new.version, err));
	} else {
		from->conflict = "renamed in the sandbox, but deleted or moved on the host";
	}
	finish_step(plan, from, &old);
	finish_step(plan, to, &new);
	return 0;
}

/* `files` has an entry for each step. It is left with those whose file the host lacks. */
static int plan_files(struct plan *plan, struct rename_file *files, struct vitro_error *err)
{
	for (size_t i = 0; i < plan->count; i++)
		if (!plan->steps[i].hold)
			files[i] = rename_file_of(plan->steps[i].path, &plan->steps[i].old,
						  &plan->steps[i].new);
	TRY(renames_find(files, plan->count, err));
	for (size_t i = 0; i < plan->count; i++) {
		struct step *step = &plan->steps[i];
		const struct rename_file *partner = files[i].partner;

		if (!partner)
			TRY(plan_file(plan, step, err));
		else if (files[i].is_deleted)
			TRY(plan_rename(plan, step, &plan->steps[partner - files], err));
		files[i] = (struct rename_file){ .path = step->path, .is_deleted = true };
		if (!partner && !step->hold && !step->before.mode)
			files[i].version = step->old;
	}
	return 0;
}

static int follow_host_renames(struct plan *plan, const struct rename_file *missing,
			       struct vitro_error *err)
{
	TRY(host_renames_find(plan->changes, plan->root, missing, plan->count, &plan->host_paths,
			      err));
	for (size_t i = 0; i < plan->host_paths.count; i++) {
		struct step *step = &plan->steps[i];

		if (!*plan->host_paths.items[i])
			continue;
		if (!S_ISREG(step->new.mode)) {
			step->conflict =
				"deleted or replaced in the sandbox, but renamed on the host";
			continue;
		}
		step->conflict = NULL;
		step->host_path = plan->host_paths.items[i];
		TRY(plan_file(plan, step, err));
	}
	return 0;
}

/* Returns whether a step deletes the host's file at `path`, and has it do that first. */
static bool clear_away(const struct plan *plan, const char *path, size_t size)
{
	struct step *step = find_by_path(plan->steps, plan->count, sizeof(*step), path, size);

	if (!step || step->hold || step->new.mode)
		return false;
	/* Its edits would be in no file until the other is written. */
	if (step->is_source)
		step->conflict =
			"changed on the host, and renamed in the sandbox to a path in its way";
	return step->is_in_the_way = true;
}

static int check_directory(const struct plan *plan, struct step *step, int dir)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	TRY(walk_start(&walk, dir, path_last_name(step->host_path)));
	while (!step->conflict && (found = walk_next(&walk, &entry)) != 0) {
		AUTO_FREE char *path = found > 0 ? project_path(step->host_path, entry.path) : NULL;

		if (!path)
			return -1;
		if (entry.event == WALK_UNREADABLE || is_git_name(entry.name) ||
		    (!S_ISDIR(entry.st.st_mode) && !clear_away(plan, path, strlen(path))))
			step->conflict =
				"the host has a directory of this name, with other files in it";
	}
	return 0;
}

/* Checks that the step can write in its directory, or create that. */
static int check_place(const struct plan *plan, struct step *step)
{
	AUTO_FREE char *names = strdup(step->host_path);
	AUTO_CLOSE int dir = names ? openat(plan->root, ".", O_PATH | O_CLOEXEC) : -1;
	char *rest = names;
	struct stat st;

	TRY(dir);
	for (;;) {
		const char *name = strsep(&rest, "/");
		AUTO_CLOSE int parent = -1;

		if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0) {
			TRY(errno == ENOENT ? 0 : -1);
			break;
		}
		if (!rest && S_ISDIR(st.st_mode))
			TRY(check_directory(plan, step, dir));
		if (rest && !S_ISDIR(st.st_mode) &&
		    !clear_away(plan, step->host_path, (size_t)(rest - 1 - names)))
			step->conflict = "one of its directories is a file or a link on the host";
		if (!rest || !S_ISDIR(st.st_mode))
			break;
		parent = take_fd(&dir);
		TRY(dir = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
	}
	return faccessat(dir, ".", W_OK | X_OK, AT_EACCESS);
}

int plan_make(struct plan *plan, const struct applied *applied, struct vitro_error *err)
{
	AUTO_FREE struct rename_file *files = calloc(plan->changes->count + 1, sizeof(*files));

	if (!files)
		return error_no_memory(err);
	if (getentropy(&plan->key, sizeof(plan->key)) < 0)
		return error_from_errno(err, "cannot get random bytes");
	TRY(add_steps(plan, applied, err));
	TRY(plan_files(plan, files, err));
	TRY(follow_host_renames(plan, files, err));
	for (struct step *step = plan->steps; step < plan->steps + plan->count; step++)
		if (step->writes && !step->conflict && check_place(plan, step) < 0)
			step->conflict = strerrordesc_np(errno);
	return 0;
}
