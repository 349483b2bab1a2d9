/* What scratch memory asks of Linux. Elsewhere it is never used, and these only have to link. */
#ifndef SAPWOOD_PAGES_H
#define SAPWOOD_PAGES_H
#include <errno.h>
#include <stdint.h>
#include <stddef.h>

#ifdef __linux__
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each of these gives NULL and sets errno if it fails. New pages are zero. */
static inline void *map_memory(size_t size) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return NULL;
    madvise(start, size, MADV_HUGEPAGE); /* as NumPy does */
    return start;
}

/* Huge pages make writing much cheaper, but with them reading one cell brings in 2 MB. */
static inline void *map_file(int file, size_t size, int huge) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (start == MAP_FAILED) return NULL;
    madvise(start, size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return start;
}

/* The file has no name, so it goes with the process. Its disk space is taken now, because a
   write to a page that has none would end the process. */
static inline void *map_new_file(const char *folder, size_t size, int huge) {
    char path[PATH_MAX];
    int file = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600), failure;
    if (file < 0 && snprintf(path, sizeof path, "%s/sapwood-XXXXXX", folder) < PATH_MAX)
        if ((file = mkostemp(path, O_CLOEXEC)) >= 0) unlink(path);
    if (file < 0) return NULL;
    while ((failure = posix_fallocate(file, 0, size)) == EINTR) continue;
    void *start = failure ? NULL : map_file(file, size, huge);
    failure = failure ? failure : errno;
    close(file);
    errno = failure;
    return start;
}

static inline void unmap(void *start, size_t size) { munmap(start, size); }

/* For a file's pages only. They stay in the file, and come back when they are next used. */
static inline void drop_pages(void *start, size_t size) { madvise(start, size, MADV_DONTNEED); }

/* The process's resident bytes, and those of them that are files'. */
static inline void read_resident(int64_t *all, int64_t *of_files) {
    char text[128] = {0};
    long long pages[2] = {0, 0};
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file >= 0 && read(file, text, sizeof text - 1) > 0)
        sscanf(text, "%*s %lld %lld", pages, pages + 1);
    if (file >= 0) close(file);
    *all = pages[0] * getpagesize();
    *of_files = pages[1] * getpagesize();
}

#else
#define map_memory(size) (errno = ENOSYS, NULL)
#define map_file(file, size, huge) (errno = ENOSYS, NULL)
#define map_new_file(folder, size, huge) (errno = ENOSYS, NULL)
#define unmap(start, size) ((void)0)
#define drop_pages(start, size) ((void)0)
#define read_resident(all, of_files) (*(all) = *(of_files) = 0)
#endif
#endif
