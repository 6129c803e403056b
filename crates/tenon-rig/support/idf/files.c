/* A stand-in for ESP-IDF's console and virtual file system, in the current directory, with the habits of FAT. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "linux.h"

enum { HERE = -100, REMOVE_DIRECTORY = 0x200 };

_READ_WRITE_RETURN_TYPE read(int file, void *buffer, size_t count) { return LINUX(READ, file, buffer, count); }
_READ_WRITE_RETURN_TYPE write(int file, const void *bytes, size_t count) { return LINUX(WRITE, file, bytes, count); }
int close(int file) { return LINUX(CLOSE, file); }
int mkdir(const char *path, mode_t mode) { return LINUX(MKDIRAT, HERE, path, mode); }

int open(const char *path, int flags, ...) {
    if (flags & ~(O_ACCMODE | O_CREAT | O_TRUNC | O_APPEND)) misuse("open got an unknown flag\n");
    int extras = (flags & O_CREAT ? 0100 : 0) | (flags & O_TRUNC ? 01000 : 0) | (flags & O_APPEND ? 02000 : 0);
    return LINUX(OPENAT, HERE, path, (flags & O_ACCMODE) | extras, 0666);
}

/* Each of the two removes either kind. */
int unlink(const char *path) {
    if (LINUX(UNLINKAT, HERE, path) == 0) return 0;
    return errno == EISDIR ? LINUX(UNLINKAT, HERE, path, REMOVE_DIRECTORY) : -1;
}

int rmdir(const char *path) { return unlink(path); }

/* It replaces nothing. */
int rename(const char *from, const char *to) {
    struct stat status;
    if (stat(from, &status)) return -1;
    if (stat(to, &status)) return LINUX(RENAMEAT2, HERE, from, HERE, to);
    errno = EEXIST;
    return -1;
}

int stat(const char *path, struct stat *status) {
    struct { char head[28]; unsigned short mode, spare; long long inode, size; char rest[208]; } found;
    if (LINUX(STATX, HERE, path, 0, 0x201, &found)) return -1;
    memset(status, 0xa5, sizeof *status);
    status->st_mode = (found.mode & 0170000) == 0040000 ? S_IFDIR | 0777 : S_IFREG | 0777;
    status->st_size = found.size;
    return 0;
}

struct Directory { int file, at, size; struct dirent entry; _Alignas(4) char records[1024]; };

DIR *opendir(const char *path) {
    int file = open(path, O_RDONLY);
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
    int result = close(directory->file);
    free(directory);
    return result;
}
