/* The whole stand-in for ESP-IDF, as one object. */
#include "system.c"
#include "tasks.c"
#include "interrupts.c"
#include "stdio.c"
#include "files.c"
#include "lwip.c"
