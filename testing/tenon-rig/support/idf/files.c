/* A stand-in for ESP-IDF's virtual file system, in the current directory, with the habits of FAT or of SPIFFS. */
#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "linux.h"
#include "stand_in.h"

enum { REMOVE_DIRECTORY = 0x200, EMPTY_PATH = 0x1000, SPIFFS_LONGEST_PATH = 31 };

static bool is_spiffs, cuts_power;
static int changes_left = -1;

void idf_use_spiffs(void) { is_spiffs = true; }
void idf_cut_power_after(int changes) { changes_left = changes, cuts_power = true; }
void idf_fail_after(int changes) { changes_left = changes, cuts_power = false; }

static bool may_change(void) {
    if (changes_left < 0 || changes_left--) return true;
    if (cuts_power) _exit(99);
    errno = ENOSPC;
    return false;
}

int mkdir(const char *path, mode_t mode) { return LINUX(MKDIRAT, HERE, path, mode); }

/* Each of the two removes either kind. */
int unlink(const char *path) {
    struct stat status;
    if (stat(path, &status) || !may_change()) return -1;
    return LINUX(UNLINKAT, HERE, path, S_ISDIR(status.st_mode) ? REMOVE_DIRECTORY : 0);
}

int rmdir(const char *path) { return unlink(path); }

/* It replaces nothing. IDF has no number for SPIFFS_ERR_CONFLICTING_NAME. */
int rename(const char *from, const char *to) {
    struct stat status;
    int length = 0;
    while (to[length]) length++;
    if (is_spiffs && length > SPIFFS_LONGEST_PATH) return errno = ENAMETOOLONG, -1;
    if (stat(from, &status)) return -1;
    if (stat(to, &status)) return may_change() ? LINUX(RENAMEAT2, HERE, from, HERE, to) : -1;
    errno = is_spiffs ? EIO : EEXIST;
    return -1;
}

static int describe(int directory, const char *path, int flags, struct stat *status) {
    struct { char head[28]; unsigned short mode, spare; long long inode, size, middle[8], modified; char rest[136]; } found;
    if (LINUX(STATX, directory, path, flags, 0x241, &found)) return -1;
    memset(status, 0xa5, sizeof *status);
    status->st_mode = (found.mode & 0170000) == 0040000 ? S_IFDIR | 0777 : S_IFREG | 0777;
    status->st_size = found.size;
    status->st_mtime = found.modified;
    return 0;
}

int stat(const char *path, struct stat *status) { return describe(HERE, path, 0, status); }
int fstat(int file, struct stat *status) { return describe(linux_file(file), "", EMPTY_PATH, status); }
int fsync(int file) { return LINUX(FSYNC, linux_file(file)); }
int ftruncate(int file, off_t size) { return LINUX(FTRUNCATE64, linux_file(file), NUMBER(size, 0), NUMBER(0, size)); }

off_t lseek(int file, off_t offset, int origin) {
    long long position;
    return LINUX(LLSEEK, linux_file(file), 0, offset, &position, origin) ? -1 : position;
}

ssize_t pread(int file, void *buffer, size_t count, off_t offset) {
    size_t piece[] = {(size_t)buffer, count};
    return LINUX(PREADV, linux_file(file), piece, 1, offset);
}

ssize_t pwrite(int file, const void *bytes, size_t count, off_t offset) {
    size_t piece[] = {(size_t)bytes, count};
    return LINUX(PWRITEV, linux_file(file), piece, 1, offset);
}

struct Directory { int file, at, size; struct dirent entry; _Alignas(4) char records[1024]; };

DIR *opendir(const char *path) {
    int file = LINUX(OPENAT, HERE, path, 0);
    if (file < 0) return NULL;
    DIR *directory = malloc(sizeof *directory);
    directory->file = file, directory->at = directory->size = 0;
    return directory;
}

/* Each of Linux's records has its length at byte 16, and its name from byte 19. */
struct dirent *readdir(DIR *directory) {
    if (directory->at == directory->size) {
        directory->at = 0;
        directory->size = LINUX(GETDENTS64, directory->file, directory->records, sizeof directory->records);
        if (directory->size <= 0) return NULL;
    }
    char *record = directory->records + directory->at;
    directory->at += *(unsigned short *)(record + 16);
    for (int i = 0; (directory->entry.d_name[i] = record[19 + i]); i++) {}
    return &directory->entry;
}

int closedir(DIR *directory) {
    int result = LINUX(CLOSE, directory->file);
    free(directory);
    return result;
}
