#include "init/supervisor/limits/disk_watch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "fs/path.h"
#include "fs/transfer/overlay.h"
#include "init/engine_files.h"
#include "init/supervisor/exec/command.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"
#include "proto/request.h"

#define SHORTEST_TICK (5 * MILLISECOND)
#define LONGEST_TICK (250 * MILLISECOND)
/* How fast the page cache takes data, in bytes a nanosecond. */
#define FILL_RATE 4
/* Others may free space as fast as the sandbox takes it, so a count is due this often anyway. */
#define RECOUNT (5 * SECOND)
/*
 * Free space is imprecise, and other processes free some too. This near the limit, any change
 * triggers a count.
 */
#define FREE_SPACE_MARGIN (64U << 20)
/* The log gives up space to files in steps of this fraction of the limit. */
#define SUBSCRIBER_STEPS 16
#define ENTRIES_PER_STEP 1000
/* An empty file takes an inode, and those run out too. */
#define MIN_ENTRY_SIZE 4096

static uint64_t size_of(const struct stat *st)
{
	uint64_t bytes = (uint64_t)st->st_blocks * 512;

	if (!S_ISDIR(st->st_mode) && st->st_nlink > 1)
		return bytes / st->st_nlink;
	return bytes > MIN_ENTRY_SIZE ? bytes : MIN_ENTRY_SIZE;
}

static void scan_entry(struct disk_scan *disk_scan, const struct file_layer *layer,
		       const struct walk_entry *entry)
{
	const bool is_new = !is_earlier(entry->st.st_ctim, layer->born);

	/* The whiteouts of an upper directory share an inode, and those of a snapshot count alike.
	 */
	if (entry->event != WALK_ENTRY || disk_scan->walk.is_repeated ||
	    (disk_scan->walk.layers_begun > 1 && is_whiteout(&entry->st)))
		return;
	if (layer->is_merged && (is_new || S_ISDIR(entry->st.st_mode)) &&
	    is_mount(entry->dir, entry->name))
		walk_skip(&disk_scan->walk.walk);
	else if (is_new)
		disk_scan->bytes += size_of(&entry->st);
}

/* Returns whether it has finished. */
static bool scan_some(struct disk_scan *disk_scan, const struct file_view *files, size_t entries)
{
	struct walk_entry entry;

	while (disk_scan->layer < files->layer_count) {
		if (entries-- == 0)
			return false;
		disk_scan->walk.view = files;
		disk_scan->walk.layer = &files->layers[disk_scan->layer];
		if (layer_walk_next(&disk_scan->walk, &entry) > 0) {
			scan_entry(disk_scan, &files->layers[disk_scan->layer], &entry);
			continue;
		}
		layer_walk_release(&disk_scan->walk);
		disk_scan->layer++;
	}
	return true;
}

/* The files that the engine mounts count too, since the workload can write to them. */
static uint64_t size_of_engine_files(const struct file_view *files)
{
	uint64_t bytes = 0;
	struct stat st;

	for (const struct engine_file *file = engine_files;
	     file->path && files->layers[0].is_merged; file++)
		if (is_mount(AT_FDCWD, file->path) && lstat(file->path, &st) == 0)
			bytes += (uint64_t)st.st_blocks * 512;
	return bytes;
}

static uint64_t total_of(const struct supervisor *sup, const struct disk_scan *disk_scan)
{
	uint64_t bytes = disk_scan->bytes + measure_unlinked_files(sup).on_disk +
			 size_of_engine_files(&sup->options.files);

	return bytes > sup->disk.image_bytes ? bytes - sup->disk.image_bytes : 0;
}

int64_t disk_used(const struct supervisor *sup)
{
	struct disk_scan disk_scan = { 0 };

	if (sup->options.files.layer_count == 0)
		return -1;
	scan_some(&disk_scan, &sup->options.files, SIZE_MAX);
	return (int64_t)total_of(sup, &disk_scan);
}

uint64_t disk_used_in(const struct supervisor *sup, const char *path, struct timespec since)
{
	const struct file_view *files = &sup->options.files;
	const struct file_layer *layer = &files->layers[files->layer_count - 1];
	struct disk_scan disk_scan = { .walk.view = files };
	struct walk_entry entry;

	while (layer > files->layers && !path_is_within(path, real_path_of(layer)))
		layer--;
	path += strlen(real_path_of(layer));
	path += *path == '/';
	disk_scan.walk.layer = layer;
	while (layer_walk_next(&disk_scan.walk, &entry) > 0)
		if (!path_is_within(entry.path, path) && !path_is_within(path, entry.path))
			walk_skip(&disk_scan.walk.walk);
		else if (!S_ISDIR(entry.st.st_mode) && is_earlier(entry.st.st_ctim, since))
			scan_entry(&disk_scan, layer, &entry);
	layer_walk_release(&disk_scan.walk);
	return disk_scan.bytes;
}

static int poll_free_space(struct supervisor *sup)
{
	struct disk_watch *watch = &sup->disk;
	struct statvfs space;
	uint64_t bytes;

	TRY(fstatvfs(sup->options.files.layers[0].upper, &space));
	bytes = space.f_bfree * space.f_frsize;
	if (bytes < watch->free_bytes)
		watch->growth += watch->free_bytes - bytes;
	if (space.f_ffree < watch->free_inodes)
		watch->growth += (watch->free_inodes - space.f_ffree) * MIN_ENTRY_SIZE;
	watch->has_changed |= bytes != watch->free_bytes || space.f_ffree != watch->free_inodes;
	watch->free_bytes = bytes;
	watch->free_inodes = space.f_ffree;
	return 0;
}

/* Returns the size of the image in a layer that began as a copy of it. */
static uint64_t count_image(const struct file_layer *layer)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < layer->lower_count && layer->is_copy; i++) {
		struct file_layer lower = { .upper = layer->lowers[i] };
		const struct file_view view = { .layers = &lower, .layer_count = 1 };
		struct disk_scan disk_scan = { 0 };

		scan_some(&disk_scan, &view, SIZE_MAX);
		bytes += disk_scan.bytes;
	}
	return bytes;
}

int disk_watch_open(struct supervisor *sup, struct vitro_error *err)
{
	const struct file_view *files = &sup->options.files;
	struct disk_watch *watch = &sup->disk;

	watch->subscriber = -1;
	watch->is_on = limit_of(sup, VITRO_DISK)->enforcer == BY_WATCHDOG;
	if (!watch->is_on)
		return 0;
	if (files->layer_count == 0 || poll_free_space(sup) < 0)
		return error_from_errno(err, "cannot watch the sandbox's use of the disk");
	for (size_t i = 0; i < files->layer_count; i++)
		watch->image_bytes += count_image(&files->layers[i]);
	/* After a restart, it may hold anything. */
	if (sup->settings->persistent)
		watch->used = (uint64_t)disk_used(sup);
	watch->allowed = watch->used > files->disk_limit ? watch->used : files->disk_limit;
	watch->latest_count = clock_now() + RECOUNT;
	return 0;
}

/* A Unix socket takes so few bytes whole or not at all, and the next count is sent anyway. */
static void notify_subscriber(const struct disk_watch *watch)
{
	if (watch->subscriber >= 0)
		frame_send(watch->subscriber, FRAME_DISK_USED, size_codec, &watch->used);
}

void disk_watch_subscribe(struct supervisor *sup, int socket)
{
	close_fd(&sup->disk.subscriber);
	sup->disk.subscriber = socket;
	notify_subscriber(&sup->disk);
}

static bool is_due_for_subscriber(const struct supervisor *sup)
{
	return sup->disk.subscriber >= 0 &&
	       sup->disk.growth > sup->options.files.disk_limit / SUBSCRIBER_STEPS;
}

static void schedule_poll(struct disk_watch *watch)
{
	uint64_t most = watch->used + watch->growth;
	uint64_t tick = most < watch->allowed ? (watch->allowed - most) / FILL_RATE : 0;

	if (tick > LONGEST_TICK)
		tick = LONGEST_TICK;
	watch->next_poll = clock_now() + (tick < SHORTEST_TICK ? SHORTEST_TICK : tick);
}

void disk_watch_limit_child(const struct supervisor *sup, pid_t child)
{
	const struct rlimit nothing = { 0 };

	if (sup->disk.is_on && sup->disk.used >= sup->options.files.disk_limit)
		prlimit(child, RLIMIT_FSIZE, &nothing, NULL);
}

static bool fits(const struct supervisor *sup, uint64_t used, uint64_t bytes)
{
	const uint64_t limit = sup->options.files.disk_limit;

	return bytes == 0 || (used <= limit && bytes <= limit - used);
}

bool disk_watch_reserve(struct supervisor *sup, uint64_t bytes)
{
	struct disk_watch *watch = &sup->disk;
	const uint64_t due = watch->next_poll;

	if (watch->is_counting || !fits(sup, watch->used + watch->growth, bytes))
		return false;
	watch->growth += bytes;
	schedule_poll(watch);
	if (due < watch->next_poll)
		watch->next_poll = due;
	return true;
}

void disk_watch_note_allocation(struct supervisor *sup)
{
	if (sup->disk.is_on && poll_free_space(sup) == 0)
		sup->disk.next_poll = 0;
}

bool disk_has_room(struct supervisor *sup, uint64_t bytes)
{
	const struct disk_watch *watch = &sup->disk;

	if (!watch->is_on)
		return true;
	/* A count that is under way has reset `growth`, and not yet added that to `used`. */
	if (!watch->is_counting && poll_free_space(sup) == 0 &&
	    fits(sup, watch->used + watch->growth + FREE_SPACE_MARGIN, bytes))
		return true;
	return fits(sup, (uint64_t)disk_used(sup), bytes);
}

void disk_watch_wake(struct supervisor *sup)
{
	schedule_poll(&sup->disk);
}

static void apply_count(struct supervisor *sup, uint64_t used)
{
	const uint64_t limit = sup->options.files.disk_limit;
	struct disk_watch *watch = &sup->disk;
	bool is_over = used > watch->allowed;

	if (used >= limit && (used > watch->used || watch->is_suspect))
		commands_mark_limit(sup, VITRO_DISK);
	if (is_over)
		commands_kill_all(sup, KILL_REASON_DISK);
	watch->used = used;
	notify_subscriber(watch);
	if (is_over || used < watch->allowed)
		watch->allowed = used > limit ? used : limit;
}

static void begin_count(struct disk_watch *watch)
{
	layer_walk_release(&watch->disk_scan.walk);
	watch->disk_scan = (struct disk_scan){ 0 };
	watch->growth = 0;
	watch->has_changed = false;
	watch->is_counting = true;
	watch->count_began = clock_now();
}

static void count_some(struct supervisor *sup, size_t entries)
{
	struct disk_watch *watch = &sup->disk;
	uint64_t took;

	if (!scan_some(&watch->disk_scan, &sup->options.files, entries))
		return;
	apply_count(sup, total_of(sup, &watch->disk_scan));
	took = clock_now() - watch->count_began;
	watch->is_counting = false;
	watch->earliest_count = clock_now() + took;
	watch->latest_count = clock_now() + RECOUNT + 50 * took;
}

void disk_watch_watch(const struct supervisor *sup, struct loop *loop)
{
	if (sup->disk.is_on && sup->busy)
		loop_wake_at(loop, sup->disk.is_counting ? 0 : sup->disk.next_poll);
}

void disk_watch_step(struct supervisor *sup)
{
	struct disk_watch *watch = &sup->disk;
	uint64_t now = clock_now();

	if (!watch->is_on || !sup->busy)
		return;
	if (!watch->is_counting && now >= watch->next_poll) {
		poll_free_space(sup);
		if (((watch->used + watch->growth + (watch->has_changed ? FREE_SPACE_MARGIN : 0) >
			      watch->allowed ||
		      is_due_for_subscriber(sup)) &&
		     now >= watch->earliest_count) ||
		    (watch->has_changed && now >= watch->latest_count))
			begin_count(watch);
		schedule_poll(watch);
	}
	if (watch->is_counting)
		count_some(sup, ENTRIES_PER_STEP);
}

void disk_watch_check_now(struct supervisor *sup, bool suspect)
{
	struct disk_watch *watch = &sup->disk;

	if (!watch->is_on || poll_free_space(sup) < 0)
		return;
	if (suspect || watch->is_counting ||
	    watch->used + watch->growth + FREE_SPACE_MARGIN >= sup->options.files.disk_limit) {
		begin_count(watch);
		watch->is_suspect = suspect;
		count_some(sup, SIZE_MAX);
		watch->is_suspect = false;
	}
}
