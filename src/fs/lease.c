#include "fs/lease.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "fs/walk.h"

#define HEX "0123456789abcdef"

int random_id(char id[ID_DIGITS + 1])
{
	uint8_t bytes[ID_DIGITS / 2];

	if (TEMP_FAILURE_RETRY(getrandom(bytes, sizeof(bytes), 0)) != sizeof(bytes))
		return -1;
	for (size_t i = 0; i < ID_DIGITS; i++)
		id[i] = HEX[(bytes[i / 2] >> (i % 2 * 4)) & 15];
	id[ID_DIGITS] = '\0';
	return 0;
}

bool is_id(const char *text)
{
	return strspn(text, HEX) == ID_DIGITS && !text[ID_DIGITS];
}

static struct flock one_byte(short type, off_t offset)
{
	return (struct flock){
		.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1
	};
}

static int set_lock(int fd, short type, off_t offset)
{
	struct flock range = one_byte(type, offset);

	return fcntl(fd, F_OFD_SETLK, &range);
}

static bool is_locked(int fd, off_t offset)
{
	struct flock range = one_byte(F_WRLCK, offset);

	return fcntl(fd, F_OFD_GETLK, &range) < 0 || range.l_type != F_UNLCK;
}

int lease_create(int dir)
{
	return openat(dir, LEASE_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

int lease_open(int dir)
{
	return openat(dir, LEASE_FILE, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
}

int lease_take(int lease, enum lease_part part)
{
	return set_lock(lease, F_WRLCK, part);
}

bool lease_is_taken(int lease, enum lease_part part)
{
	return is_locked(lease, part);
}

/* The first 60 bits of the id choose a byte of the parent directory. */
static off_t id_offset(const char *id)
{
	char head[16];

	snprintf(head, sizeof(head), "%.15s", id);
	return (off_t)strtoll(head, NULL, 16);
}

/* A directory cannot be opened for writing, so it takes only read locks. Ids never collide. */
int id_lock(int parent, const char *id)
{
	return set_lock(parent, F_RDLCK, id_offset(id));
}

void id_unlock(int parent, const char *id)
{
	int saved = errno;

	set_lock(parent, F_UNLCK, id_offset(id));
	errno = saved;
}

int directory_hold(int dir)
{
	return set_lock(dir, F_RDLCK, 0);
}

bool directory_is_held(int parent, const char *name)
{
	AUTO_CLOSE int dir = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return dir >= 0 && is_locked(dir, 0);
}

/* Checks the locks in the order in which an owner takes them, so that a hand-over is not missed. */
static bool has_owner(int parent, const char *id)
{
	char path[ID_DIGITS + sizeof("/" LEASE_FILE)];
	AUTO_CLOSE int lease = -1;

	if (is_locked(parent, id_offset(id)))
		return true;
	snprintf(path, sizeof(path), "%.*s/" LEASE_FILE, ID_DIGITS, id);
	lease = openat(parent, path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	return lease < 0 ? errno != ENOENT : lease_is_taken(lease, LEASE_FILES);
}

int list_unowned(int parent, struct strlist *ids)
{
	AUTO_WALK struct walk walk;
	struct walk_entry entry;
	int found;

	TRY(walk_start(&walk, parent, "."));
	while ((found = walk_next(&walk, &entry)) > 0) {
		walk_skip(&walk);
		/* VITRO_HOME may be a directory in which the user has a "run" of their own. */
		if (S_ISDIR(entry.st.st_mode) && is_id(entry.name) &&
		    !has_owner(parent, entry.name))
			TRY(strlist_add(ids, entry.name));
	}
	return found;
}
