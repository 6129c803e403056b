/* A stand-in for ESP-IDF's descriptors and C's streams. */
#include <errno.h>
#include <freertos/FreeRTOS.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/reent.h>
#include <unistd.h>

#include "linux.h"
#include "stand_in.h"

/* Each descriptor's counterpart in Linux. The console opens its two ports before the standard streams are opened, so
   descriptor 1 is a USB port that nobody listens to. */
enum { FREE = -1, UNPLUGGED = -2, DESCRIPTORS = 16 };
static int descriptors[DESCRIPTORS] = {1, UNPLUGGED, 0, 1, 2, [5 ... DESCRIPTORS - 1] = FREE};
static FILE standard[3] = {{._file = 2}, {._file = 3}, {._file = 4}};
static struct _reent task = {._stdin = &standard[0], ._stdout = &standard[1], ._stderr = &standard[2]};

struct _reent *__getreent(void) { return &task; }

int linux_file(int file) { return descriptors[file]; }

void idf_drop_console(void) {
    for (int number = 0; number < DESCRIPTORS; number++) descriptors[number] = FREE;
    for (int number = 0; number < 3; number++) standard[number]._file = number;
}

void idf_redirect(int stream, const char *path) { *(stream == 1 ? &task._stdout : &task._stderr) = fopen(path, "w"); }

_READ_WRITE_RETURN_TYPE read(int file, void *buffer, size_t count) { return LINUX(READ, descriptors[file], buffer, count); }

_READ_WRITE_RETURN_TYPE write(int file, const void *bytes, size_t count) {
    return descriptors[file] == UNPLUGGED ? count : LINUX(WRITE, descriptors[file], bytes, count);
}

static void take_lock(void) {
    if (!xPortCanYield()) misuse("a stream's lock was taken in an interrupt handler or a critical section\n");
}

FILE *fopen(const char *path, const char *mode) {
    enum { READ_AND_WRITE = 2, WRITE_AND_CREATE = 0101, TRUNCATE = 01000, APPEND = 02000 };
    int number = 0, flags = *mode == 'r' ? (mode[1] == '+' ? READ_AND_WRITE : 0) : WRITE_AND_CREATE | (*mode == 'w' ? TRUNCATE : APPEND);
    while (number < DESCRIPTORS && descriptors[number] != FREE) number++;
    if (number == DESCRIPTORS) return errno = ENFILE, NULL;
    if ((descriptors[number] = LINUX(OPENAT, HERE, path, flags, 0666)) < 0) return NULL;
    FILE *file = malloc(sizeof *file);
    file->_file = number, file->_w = 0;
    return file;
}

int (fileno)(FILE *file) {
    take_lock();
    return file->_file;
}

/* The last byte waits in the buffer, so that a missing flush shows. */
size_t fwrite(const void *bytes, size_t size, size_t count, FILE *file) {
    take_lock();
    if (size != 1) misuse("fwrite got a size other than 1\n");
    fflush(file);
    size_t kept = count ? 1 : 0, done = 0;
    while (done < count - kept) {
        int written = write(file->_file, (const char *)bytes + done, count - kept - done);
        if (written <= 0) return done;
        done += written;
    }
    if (kept) file->_nbuf[0] = ((const char *)bytes)[done], file->_w = 1;
    return count;
}

int fflush(FILE *file) {
    take_lock();
    int waiting = file->_w;
    file->_w = 0;
    return waiting && write(file->_file, file->_nbuf, 1) != 1 ? EOF : 0;
}

int fclose(FILE *file) {
    int result = fflush(file) | LINUX(CLOSE, descriptors[file->_file]);
    descriptors[file->_file] = FREE;
    free(file);
    return result;
}
