#include "base/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_at(int directory, const char *name, int flags) {
    int fd;
    do {
        fd = openat(directory, name, flags | O_CLOEXEC, 0666);
    } while (fd < 0 && errno == EINTR);
    return fd;
}

/* Returns an errno value, or 0. Cuts `path` at each slash in turn, and restores it. */
static int make_with_parents(char *path) {
    for (char *end = path + 1;; end++) {
        char cut = *end;
        if (cut != '/' && cut != '\0')
            continue;
        *end = '\0';
        int failure = mkdir(path, 0777) == 0 ? 0 : errno;
        /* A parent that exists may still answer EACCES or EROFS. */
        if (failure && access(path, F_OK) == 0)
            failure = 0;
        *end = cut;
        if (failure || cut == '\0')
            return failure;
    }
}

rh_status rhi_directory_open(rhi_directory *directory, const char *path, rh_error *error) {
    if (!*path)
        return RHI_INVALID(error, "the directory's path is empty; \".\" is the current one");
    char *copy = strdup(path);
    if (!copy)
        return RHI_NO_MEMORY(error);

    rh_status status;
    int fd = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    if (fd < 0 && errno == ENOENT) {
        int failure = make_with_parents(copy);
        if (failure) {
            status = rhi_fail_errno(error, failure, "cannot make directory '%s'", path);
            goto fail;
        }
        fd = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    }
    struct stat identity;
    if (fd < 0 || fstat(fd, &identity) != 0) {
        status = rhi_fail_errno(error, errno, "cannot open directory '%s'", path);
        goto fail;
    }
    for (size_t length = strlen(copy); length > 1 && copy[length - 1] == '/'; length--)
        copy[length - 1] = '\0';
    *directory = (rhi_directory){copy, fd, identity.st_dev, identity.st_ino};
    return RH_OK;

fail:
    if (fd >= 0)
        close(fd);
    free(copy);
    return status;
}

rh_status rhi_directory_open_parent(rhi_directory *directory, const char *path, const char **name,
                                    rh_error *error) {
    const char *slash = strrchr(path, '/');
    *name = slash ? slash + 1 : path;
    if (!**name)
        return RHI_INVALID(error, "'%s' does not name a file", path);
    char *parent = slash ? strndup(path, (size_t)(slash - path) + 1) : strdup(".");
    if (!parent)
        return RHI_NO_MEMORY(error);
    rh_status status = rhi_directory_open(directory, parent, error);
    free(parent);
    return status;
}

void rhi_directory_close(rhi_directory *directory) {
    if (directory->path)
        close(directory->fd);
    free(directory->path);
    *directory = (rhi_directory){0};
}

bool rhi_directory_has(const rhi_directory *directory, const char *name) {
    struct stat unused;
    return fstatat(directory->fd, name, &unused, AT_SYMLINK_NOFOLLOW) == 0;
}

rh_status rhi_directory_list(const rhi_directory *directory,
                             void (*visit)(void *user, const char *name), void *user,
                             rh_error *error) {
    int fd = open_at(directory->fd, ".", O_RDONLY | O_DIRECTORY);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    int failure = errno;
    if (listing) {
        const struct dirent *entry;
        for (errno = 0; (entry = readdir(listing)) != NULL; errno = 0) {
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                visit(user, entry->d_name);
        }
        failure = errno;
        closedir(listing);
    } else if (fd >= 0) {
        close(fd);
    }
    return failure ? rhi_fail_errno(error, failure, "cannot list '%s'", directory->path) : RH_OK;
}

int rhi_directory_create(const rhi_directory *directory, const char *name) {
    return open_at(directory->fd, name, O_WRONLY | O_CREAT | O_EXCL);
}

size_t rhi_write_fully(int fd, const void *data, size_t size) {
    size_t done = 0;
    while (done < size) {
        ssize_t written = write(fd, (const char *)data + done, size - done);
        if (written > 0) {
            done += (size_t)written;
        } else if (written == 0) {
            errno = EIO;
            break;
        } else if (errno != EINTR) {
            break;
        }
    }
    return done;
}

int rhi_sync(int fd) {
    while (fsync(fd) != 0) {
        /* EINVAL: the file system has no such thing, as for directories on some. */
        if (errno != EINTR)
            return errno == EINVAL ? 0 : errno;
    }
    return 0;
}
