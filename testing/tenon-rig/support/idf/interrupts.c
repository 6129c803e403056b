/* A stand-in for ESP-IDF's interrupts and flash cache, and for what still works while that is off. */
#include <esp_private/cache_utils.h>
#include <esp_rom_sys.h>
#include <freertos/FreeRTOS.h>
#include <freertos/task.h>
#include <stdarg.h>
#include <stdlib.h>

#include "linux.h"
#include "stand_in.h"

#define IN_RAM __attribute__((section(".iram1.idf"), noinline))

extern char flash_start[], flash_end[];
static volatile bool is_in_interrupt, is_cache_off;
static volatile int critical_depth;

BaseType_t xPortInIsrContext(void) { return is_in_interrupt; }
BaseType_t xPortCanYield(void) { return !is_in_interrupt && !critical_depth; }
BaseType_t xTaskGetSchedulerState(void) { return taskSCHEDULER_RUNNING; }

void idf_enter_critical(void) { critical_depth++; }

#if defined(__XTENSA__)
IN_RAM BaseType_t xPortEnterCriticalTimeout(portMUX_TYPE *lock, BaseType_t timeout) {
    if (lock->owner != portMUX_FREE_VAL || timeout != -1) abort();
    critical_depth++;
    return pdPASS;
}

IN_RAM void vPortExitCritical(portMUX_TYPE *lock) {
    if (lock->owner != portMUX_FREE_VAL || --critical_depth < 0) abort();
}
#else
IN_RAM void vPortEnterCritical(void) { critical_depth++; }

IN_RAM void vPortExitCritical(void) {
    if (--critical_depth < 0) abort();
}
#endif

IN_RAM bool spi_flash_cache_enabled(void) { return !is_cache_off; }

/* The status is the one that a trap has everywhere else. */
IN_RAM void abort(void) {
    for (;;) raw_call(EXIT_GROUP, 101, 0, 0, 0, 0, 0);
}

/* It reaches the UART whatever has become of C's streams. Of the conversions, it has only `%c`. */
IN_RAM int esp_rom_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int count = 0;
    for (; *format; format++, count++) {
        char byte = *format;
        if (byte == '%' && *++format != 'c') abort();
        if (byte == '%') byte = va_arg(arguments, int);
        raw_call(WRITE, 2, (long)&byte, 1, 0, 0, 0);
    }
    va_end(arguments);
    return count;
}

/* Any use of flash is a segmentation fault meanwhile. */
IN_RAM void idf_without_cache(void (*function)(void *), void *argument) {
    enum { READ_AND_RUN = 5 };
    is_cache_off = true;
    if (raw_call(MPROTECT, (long)flash_start, flash_end - flash_start, 0, 0, 0, 0)) misuse("flash stayed on\n");
    function(argument);
    raw_call(MPROTECT, (long)flash_start, flash_end - flash_start, READ_AND_RUN, 0, 0, 0);
    is_cache_off = false;
}

void idf_interrupt(void (*handler)(void *), void *argument) {
    is_in_interrupt = true;
    handler(argument);
    is_in_interrupt = false;
}
