#include "workflow/build/context.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text/quantity.h"
#include "fs/mount_table.h"
#include "fs/path.h"
#include "fs/tar/tar_writer.h"
#include "fs/transfer/extractor.h"
#include "fs/transfer/sender.h"
#include "host/home.h"
#include "project/credentials.h"
#include "sandbox/accessors/spec.h"
#include "workflow/build/dockerignore.h"

/* This is longer than the coarsest tick of the clock that the kernel uses for file times. */
#define MIN_AGE_NS (20 * MILLISECOND)
#define MAX_LISTED_CREDENTIALS 20
#define COPY_NAME "context"

struct selection {
	const struct strlist *ignored;
	struct stat excluded[2]; /* the results directory and VITRO_HOME */
};

static struct selection select_for(const struct build_job *job)
{
	struct selection selection = { .ignored = &job->recipe.ignored };
	AUTO_FREE char *home = NULL;

	/* If stat() fails, the inode number stays 0, which matches no file. */
	if (job->build->results_directory)
		stat(job->build->results_directory, &selection.excluded[0]);
	if (home_path(&home, NULL) == 0)
		stat(home, &selection.excluded[1]);
	return selection;
}

static enum sender_choice choose_by_patterns(const struct selection *selection,
					     const struct walk_entry *entry)
{
	const mode_t mode = entry->st.st_mode;

	for (size_t i = 0; i < ARRAY_SIZE(selection->excluded); i++)
		if (is_same_file(&entry->st, &selection->excluded[i]))
			return SEND_NOTHING;
	if (!S_ISDIR(mode) && !S_ISREG(mode) && !S_ISLNK(mode))
		return SEND_NOTHING;
	if (S_ISDIR(mode) && is_kernel_interface(entry->dir, entry->name))
		return SEND_NOTHING;
	if (!is_ignored(selection->ignored, entry->path))
		return SEND_ALL;
	return S_ISDIR(mode) && may_hold_exception(selection->ignored, entry->path) ? SEND_ALL
										    : SEND_NOTHING;
}

static bool is_excluded_credential(const struct selection *selection,
				   const struct walk_entry *entry)
{
	return S_ISREG(entry->st.st_mode) &&
	       holds_credentials(entry->dir, entry->name, entry->path,
				 (uint64_t)entry->st.st_size) &&
	       !is_explicitly_included(selection->ignored, entry->path);
}

static enum sender_choice choose_entry(void *context, const struct walk_entry *entry)
{
	return choose_by_patterns(context, entry) == SEND_ALL &&
			       !is_excluded_credential(context, entry)
		       ? SEND_ALL
		       : SEND_NOTHING;
}

struct stamper {
	struct hasher *hasher;
	struct timespec newest;
};

/* A directory's times are not hashed, because excluded files change them too. */
static void stamp_entry(struct stamper *stamper, const char *path, const struct stat *st)
{
	const uint64_t fields[] = { st->st_mode, st->st_ino, (uint64_t)st->st_size,
				    (uint64_t)st->st_ctim.tv_sec, (uint64_t)st->st_ctim.tv_nsec };

	hasher_add(stamper->hasher, path, strlen(path) + 1);
	hasher_add(stamper->hasher, fields,
		   S_ISDIR(st->st_mode) ? sizeof(*fields) : sizeof(fields));
	if (!S_ISDIR(st->st_mode) && is_earlier(stamper->newest, st->st_ctim))
		stamper->newest = st->st_ctim;
}

static int stamp_directory(struct build_job *job, struct stamper *stamper)
{
	const char *top = job->outcome->target.path;
	struct selection selection = select_for(job);
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found = walk_start(&walk, AT_FDCWD, top);

	while (found >= 0 && (found = walk_next(&walk, &entry)) > 0) {
		if (entry.event == WALK_UNREADABLE)
			return error_set(job->err, VITRO_E_IO, "cannot read %s/%s: %s", top,
					 entry.path, strerrordesc_np(entry.cause));
		if (entry.event != WALK_ENTRY)
			continue;
		if (choose_by_patterns(&selection, &entry) != SEND_ALL) {
			walk_skip(&walk);
		} else if (is_excluded_credential(&selection, &entry)) {
			if (strlist_add(&job->recipe.credentials, entry.path) < 0)
				return error_no_memory(job->err);
			/*
			 * Hash only the name, so that the stored .dockerignore is kept up to date.
			 */
			hasher_add(stamper->hasher, entry.path, strlen(entry.path) + 1);
		} else {
			stamp_entry(stamper, entry.path, &entry.st);
		}
	}
	strlist_sort(&job->recipe.credentials);
	return found < 0 ? error_from_errno(job->err, "cannot read %s", top) : 0;
}

/* A file system that stores whole seconds may round to two seconds. */
static bool is_old_enough(struct timespec changed, struct timespec now)
{
	const double age = (double)(now.tv_sec - changed.tv_sec) * SECOND +
			   (double)(now.tv_nsec - changed.tv_nsec);

	return age > (double)(changed.tv_nsec ? MIN_AGE_NS : 2 * SECOND);
}

int context_stamp(struct build_job *job, struct digest *stamp)
{
	const struct target *target = &job->outcome->target;
	AUTO_HASHER struct hasher *hasher = NULL;
	struct stamper stamper = { 0 };
	struct timespec now;
	struct stat st;

	clock_gettime(CLOCK_REALTIME, &now);
	TRY(hasher_new(&hasher, job->err));
	stamper.hasher = hasher;
	if (stat(target->path, &st) < 0)
		return error_from_path(job->err, "cannot read %s", target->path);
	stamp_entry(&stamper, target->path, &st);
	if (!target->file)
		TRY(stamp_directory(job, &stamper));
	return is_old_enough(stamper.newest, now) ? hasher_finish(hasher, stamp, job->err) : 0;
}

/* Forwards records with root as their owner, and hashes them on the way. */
struct packer {
	struct sink sink;
	struct sink *tar;
	struct hasher *hasher;
	const struct build_job *job;
	uint64_t size;
};

static int pack_record(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct packer *packer = (struct packer *)sink;
	const uint64_t disk = spec_config(packer->job->spec)->settings.limits[VITRO_DISK].value;
	const uint64_t fields[] = { record->type, record->mode,
				    record->type == RECORD_FILE ? record->size : 0 };
	const char *link = record->target ? record->target : "";
	struct record root_owned = *record;

	TRY(job_check_cancel(packer->job));
	if (record->type == RECORD_FILE && (packer->size += record_data_size(record)) > disk)
		return with_hint(error_set(err, VITRO_E_TOO_LARGE,
					   "the target is larger than the disk limit of %s",
					   describe_size(disk).text),
				 err, "raise --disk, or list what is not needed in " IGNORE_FILE);
	root_owned.uid = root_owned.gid = 0;
	hasher_add(packer->hasher, record->path, strlen(record->path) + 1);
	hasher_add(packer->hasher, link, strlen(link) + 1);
	hasher_add(packer->hasher, fields, sizeof(fields));
	return packer->tar->add(packer->tar, &root_owned, err);
}

static int pack_bytes(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		      struct vitro_error *err)
{
	const struct packer *packer = (struct packer *)sink;

	hasher_add(packer->hasher, &offset, sizeof(offset));
	hasher_add(packer->hasher, bytes, size);
	return packer->tar->write(packer->tar, offset, bytes, size, err);
}

static int pack_end(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	const struct packer *packer = (struct packer *)sink;

	return packer->tar->end_file(packer->tar, size, err);
}

static int pack_finish(struct sink *sink, struct vitro_error *err)
{
	const struct packer *packer = (struct packer *)sink;

	return packer->tar->finish(packer->tar, err);
}

int context_pack(const struct build_job *job, int fd, struct digest *content)
{
	const struct target *target = &job->outcome->target;
	struct selection selection = select_for(job);
	const struct sender_options options = { .label = target->path,
						.choose = choose_entry,
						.context = &selection };
	AUTO_HASHER struct hasher *hasher = NULL;
	AUTO_SINK struct sink *tar = NULL;
	struct packer packer = {
		.sink = { .add = pack_record,
			  .write = pack_bytes,
			  .end_file = pack_end,
			  .finish = pack_finish },
		.job = job,
	};

	TRY(hasher_new(&hasher, job->err));
	TRY(tar_writer_new(fd, &(struct tar_write_options){ .name = target->file }, &tar,
			   job->err));
	packer.tar = tar;
	packer.hasher = hasher;
	TRY(sender_run(AT_FDCWD, target->path, &options, &packer.sink, job->err));
	if (lseek(fd, 0, SEEK_SET) < 0)
		return error_from_errno(job->err, "cannot make an archive of %s", target->path);
	return hasher_finish(hasher, content, job->err);
}

/* A builder may read one of these in place of .dockerignore. */
static bool has_other_ignore_file(const struct build_job *job, int dir)
{
	AUTO_FREE char *dockerfile = realpath(job->build->dockerfile, NULL);
	char path[PATH_MAX + sizeof(".containerignore")];

	for (const char *const *name = WORDS(IGNORE_FILE, ".containerignore"); *name; name++) {
		snprintf(path, sizeof(path), "%s%s", dockerfile ? dockerfile : "", *name);
		if (!dockerfile || access(path, F_OK) == 0)
			return true;
	}
	return faccessat(dir, ".containerignore", F_OK, 0) == 0;
}

/* Where the exclusions may not apply, only the "!" patterns are kept, so every file is checked. */
static int load_patterns(struct build_job *job, int dir, bool has_exclusions)
{
	AUTO_STRLIST struct strlist patterns = { 0 };

	TRY(ignore_load(dir, &patterns, job->err));
	for (size_t i = 0; i < patterns.count; i++)
		if ((has_exclusions || patterns.items[i][0] == '!') &&
		    strlist_add(&job->recipe.ignored, patterns.items[i]) < 0)
			return error_no_memory(job->err);
	return strlist_add(&job->recipe.ignored, "!" IGNORE_FILE) < 0 ? error_no_memory(job->err)
								      : 0;
}

static bool is_too_sparse(const struct walk_entry *entry)
{
	AUTO_CLOSE int fd = -1;

	if (S_ISREG(entry->st.st_mode) && (uint64_t)entry->st.st_size > RECORD_MAX_FILLED)
		fd = openat(entry->dir, entry->name,
			    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return fd >= 0 && has_large_holes(fd, &entry->st);
}

/* Lists the credential files. Returns whether there is anything that the builder must not get. */
static int find_private(struct build_job *job, const struct selection *selection, int dir,
			bool has_exclusions)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found = walk_start(&walk, dir, ".");
	bool has_home = false;

	while (found >= 0 && (found = walk_next(&walk, &entry)) > 0) {
		if (entry.event != WALK_ENTRY)
			continue;
		TRY(job_check_cancel(job));
		has_home |= is_same_file(&entry.st, &selection->excluded[1]) &&
			    !is_ignored(selection->ignored, entry.path);
		if (choose_by_patterns(selection, &entry) != SEND_ALL)
			walk_skip(&walk);
		else if (is_excluded_credential(selection, &entry))
			found = strlist_add(&job->recipe.credentials, entry.path);
		else if (has_exclusions && is_too_sparse(&entry))
			return with_hint(
				file_is_too_sparse(entry.path, NO_HOLES_IN_ENGINES, job->err),
				job->err, "list it in " IGNORE_FILE);
	}
	strlist_sort(&job->recipe.credentials);
	return found < 0 ? error_from_errno(job->err, "cannot read the build context")
			 : has_home || job->recipe.credentials.count > 0;
}

/* An ignore file of vitro's own would not do: Docker's classic builder reads only the context's. */
int context_without_credentials(struct build_job *job, struct scratch *copy, char **path)
{
	AUTO_CLOSE int dir = open(*path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct selection selection = select_for(job);
	const struct sender_options from = { .label = *path,
					     .skip_forbidden = true,
					     .choose = choose_entry,
					     .context = &selection };
	struct extractor_options to = { .policy = EXTRACT_MERGED,
					.name = COPY_NAME,
					.label = "the copy of the build context" };
	AUTO_SINK struct sink *extractor = NULL;
	AUTO_FREE char *home = NULL;
	bool has_exclusions;
	int has_private;

	if (dir < 0)
		return error_from_path(job->err, "cannot open %s", *path);
	has_exclusions = !has_other_ignore_file(job, dir);
	TRY(load_patterns(job, dir, has_exclusions));
	has_private = find_private(job, &selection, dir, has_exclusions);
	if (has_private <= 0)
		return has_private;
	TRY(home_path(&home, job->err));
	TRY(scratch_create(copy, job->err));
	to.dir = copy->dir;
	TRY(extractor_new(&to, &extractor, job->err));
	TRY(sender_run(dir, ".", &from, extractor, job->err));
	free(*path);
	*path = format_text("%s/" SCRATCH_PART "/%s/" COPY_NAME, home, copy->id);
	return *path ? 0 : error_no_memory(job->err);
}

int context_note_credentials(const struct build_job *job)
{
	const struct strlist *paths = &job->recipe.credentials;
	AUTO_BUFFER struct buffer names = { 0 };

	if (paths->count == 0)
		return 0;
	for (size_t i = 0; i < paths->count && i < MAX_LISTED_CREDENTIALS; i++)
		if (buffer_printf(&names, "%s%s", i > 0 ? ", " : "", paths->items[i]) < 0)
			return error_no_memory(job->err);
	if ((paths->count > MAX_LISTED_CREDENTIALS &&
	     buffer_printf(&names, " and %zu more", paths->count - MAX_LISTED_CREDENTIALS) < 0) ||
	    strlist_take(&job->outcome->target.notes,
			 format_text("left out as credentials: %s; a line !PATH in " IGNORE_FILE
				     " copies one",
				     names.data)) < 0)
		return error_no_memory(job->err);
	return 0;
}
