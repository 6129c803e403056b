/* Darwin's files on Linux's, for macho-run.c. */
#include <dirent.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#if defined(__aarch64__)
typedef struct {
    int32_t device;
    uint16_t mode, links;
    uint64_t inode;
    uint32_t user, group, special;
    struct timespec accessed, modified, changed, born;
    int64_t size;
} Status;
typedef struct { uint64_t inode, offset; uint16_t size, name_size; uint8_t type; char name[1024]; } Entry;
#else /* Without the suffix $INODE64, these functions have their old records. */
typedef struct {
    int32_t device;
    uint32_t inode;
    uint16_t mode, links;
    uint32_t user, group, special;
    struct timespec accessed, modified, changed;
    int64_t size;
} Status;
typedef struct { uint32_t inode; uint16_t size; uint8_t type, name_size; char name[256]; } Entry;
#endif

enum { DARWIN_HERE = -2, DARWIN_NO_FOLLOW = 0x20, DARWIN_REMOVE_DIRECTORY = 0x80 };

static int at(int directory) { return directory == DARWIN_HERE ? AT_FDCWD : directory; }

static int describe(int directory, const char *path, Status *record, int flags) {
    struct stat s;
    if (fstatat(directory, path, &s, flags)) return -1;
    *record = (Status){.device = s.st_dev, .inode = s.st_ino, .mode = s.st_mode, .user = s.st_uid, .group = s.st_gid,
                       .modified = s.st_mtim, .size = s.st_size};
    return 0;
}
static int darwin_stat(const char *path, Status *record) { return describe(AT_FDCWD, path, record, 0); }
static int darwin_fstat(int fd, Status *record) { return describe(fd, "", record, AT_EMPTY_PATH); }
static int darwin_fstatat(int directory, const char *path, Status *record, int flags) {
    return describe(at(directory), path, record, flags & DARWIN_NO_FOLLOW ? AT_SYMLINK_NOFOLLOW : 0);
}

static Entry *darwin_readdir(DIR *directory) {
    static __thread Entry record;
    struct dirent *entry = readdir(directory);
    if (!entry) return 0;
    record.type = entry->d_type;
    strcpy(record.name, entry->d_name);
    return &record;
}

static int darwin_unlinkat(int directory, const char *path, int flags) {
    int result = unlinkat(at(directory), path, flags & DARWIN_REMOVE_DIRECTORY ? AT_REMOVEDIR : 0);
    if (result && errno == EISDIR) errno = EPERM;
    return result;
}
static int darwin_unlink(const char *path) { return darwin_unlinkat(DARWIN_HERE, path, 0); }
static int darwin_symlinkat(const char *target, int directory, const char *path) {
    return symlinkat(target, at(directory), path);
}
static int darwin_linkat(int from, const char *old, int to, const char *new, int flags) {
    return linkat(at(from), old, at(to), new, flags);
}

static int open_flags(int flags) {
    return (flags & 3) | (flags & 8 ? O_APPEND : 0) | (flags & 0x100 ? O_NOFOLLOW : 0) | (flags & 0x200 ? O_CREAT : 0) |
           (flags & 0x400 ? O_TRUNC : 0) | (flags & 0x800 ? O_EXCL : 0) | (flags & 0x100000 ? O_DIRECTORY : 0) |
           (flags & 0x1000000 ? O_CLOEXEC : 0);
}
#if defined(__aarch64__) /* Apple passes variadic arguments on the stack. */
static int darwin_open(const char *path, int flags, long x2, long x3, long x4, long x5, long x6, long x7, int mode) {
#else
static int darwin_open(const char *path, int flags, int mode) {
#endif
    return open(path, open_flags(flags), mode);
}
#if defined(__aarch64__)
static int darwin_openat(int directory, const char *path, int flags, long x3, long x4, long x5, long x6, long x7, int mode) {
#else
static int darwin_openat(int directory, const char *path, int flags, int mode) {
#endif
    return openat(at(directory), path, open_flags(flags), mode);
}

/* `fsync` is left out, since on a Mac it does not reach the disk. A program that called it would fail here. */
#define FILE_IMPORTS \
    SAME(mkdir), SAME(rmdir), SAME(getcwd), SAME(opendir), SAME(fdopendir), SAME(closedir), SAME(pread), SAME(pwrite), \
    SAME(ftruncate), SAME(flock), SAME(chmod), SAME(fchmod), SAME(fchown), SAME(readlink), \
    TRANSLATED(open), TRANSLATED(openat), TRANSLATED(stat), TRANSLATED(fstat), TRANSLATED(fstatat), TRANSLATED(readdir), \
    TRANSLATED(unlink), TRANSLATED(unlinkat), TRANSLATED(symlinkat), TRANSLATED(linkat)

