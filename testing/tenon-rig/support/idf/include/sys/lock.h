/* As in ESP-IDF's components/newlib/platform_include. */
#pragma once
#include_next <sys/lock.h>
typedef struct Mutex *_lock_t;
void _lock_acquire(_lock_t *lock);
void _lock_release(_lock_t *lock);
int _lock_try_acquire(_lock_t *lock);
void _lock_close(_lock_t *lock);
