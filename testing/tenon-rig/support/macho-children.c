/* Darwin's posix_spawn on glibc's, for macho-run.c. On Darwin, each of its two objects is a pointer. */
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

typedef struct { short flags; uint32_t restored; } Attributes;
typedef struct { posix_spawn_file_actions_t actions; int is_passed[3]; } Actions;

static int darwin_posix_spawnattr_init(Attributes **it) { return !(*it = calloc(1, sizeof **it)); }
static int darwin_posix_spawnattr_destroy(Attributes **it) { return free(*it), 0; }
static int darwin_posix_spawnattr_setflags(Attributes **it, short flags) { return (*it)->flags = flags, 0; }
static int darwin_posix_spawnattr_setsigdefault(Attributes **it, const uint32_t *set) { return (*it)->restored = *set, 0; }

static int darwin_posix_spawn_file_actions_init(Actions **it) {
    *it = calloc(1, sizeof **it);
    return posix_spawn_file_actions_init(&(*it)->actions);
}
static int darwin_posix_spawn_file_actions_destroy(Actions **it) {
    posix_spawn_file_actions_destroy(&(*it)->actions);
    return free(*it), 0;
}
static int darwin_posix_spawn_file_actions_adddup2(Actions **it, int fd, int number) {
    if (number > 2) fail("only a standard stream can be passed on", "");
    (*it)->is_passed[number] = 1;
    return posix_spawn_file_actions_adddup2(&(*it)->actions, fd, number);
}
static int darwin_posix_spawn_file_actions_addinherit_np(Actions **it, int fd) {
    return darwin_posix_spawn_file_actions_adddup2(it, fd, fd);
}
static int darwin_posix_spawn_file_actions_addchdir_np(Actions **it, const char *path) {
    return posix_spawn_file_actions_addchdir_np(&(*it)->actions, path);
}

/* Under qemu-user, glibc cannot report a failed exec, so the likely causes are looked for first. */
static int darwin_posix_spawn(pid_t *id, const char *path, Actions **files, Attributes **given, char **argv, char **envp) {
    enum { SET_DEFAULTS = 4, SET_MASK = 8, CLOSE_BY_DEFAULT = 0x4000 };
    struct stat status;
    if (stat(path, &status) || access(path, X_OK)) return darwin_errno(errno);
    if (S_ISDIR(status.st_mode)) return EACCES;
    posix_spawnattr_t attributes;
    sigset_t restored;
    short flags = (*given)->flags;
    posix_spawnattr_init(&attributes);
    sigemptyset(&restored);
    if ((*given)->restored >> (SIGPIPE - 1) & 1) sigaddset(&restored, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, (flags & SET_DEFAULTS ? POSIX_SPAWN_SETSIGDEF : 0) |
                                              (flags & SET_MASK ? POSIX_SPAWN_SETSIGMASK : 0));
    if (flags & CLOSE_BY_DEFAULT) {
        for (int fd = 0; fd < 3; fd++)
            if (!(*files)->is_passed[fd]) posix_spawn_file_actions_addclose(&(*files)->actions, fd);
        posix_spawn_file_actions_addclosefrom_np(&(*files)->actions, 3);
    }
    return darwin_errno(posix_spawn(id, path, &(*files)->actions, &attributes, argv, envp));
}

/* A status, WNOHANG, and the numbers of the signals that are sent are the same on both. */
#define CHILD_IMPORTS \
    SAME(pipe), SAME(waitpid), SAME(kill), TRANSLATED(posix_spawn), TRANSLATED(posix_spawnattr_init), \
    TRANSLATED(posix_spawnattr_destroy), TRANSLATED(posix_spawnattr_setflags), TRANSLATED(posix_spawnattr_setsigdefault), \
    TRANSLATED(posix_spawn_file_actions_init), TRANSLATED(posix_spawn_file_actions_destroy), \
    TRANSLATED(posix_spawn_file_actions_adddup2), TRANSLATED(posix_spawn_file_actions_addinherit_np), \
    TRANSLATED(posix_spawn_file_actions_addchdir_np)

