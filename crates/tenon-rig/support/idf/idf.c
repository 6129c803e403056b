/* The whole stand-in for ESP-IDF, as one object. */
#include "system.c"
#include "files.c"
#include "lwip.c"
