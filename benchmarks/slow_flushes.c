/* A library for LD_PRELOAD, with which every flush takes DELAY milliseconds longer. Parallel flushes overlap. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

#define SLOW(name) \
    int name(int file) { \
        usleep(DELAY * 1000); \
        return ((int (*)(int))dlsym(RTLD_NEXT, #name))(file); \
    }

SLOW(fsync)
SLOW(fdatasync)
SLOW(syncfs)
