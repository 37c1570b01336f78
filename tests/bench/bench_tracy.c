/* A span beside a named zone of Tracy 0.13 that has no viewer. usage: bench_tracy LIBRARY
 *
 * Tracy listens and broadcasts as soon as it is loaded, so it is loaded only once this process has
 * a network of its own. */
#include "demo.h"
#include "measure.h"

#include <dlfcn.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { SPANS = 10000 };

/* As much of Tracy's C API as a zone with a copied name takes. */
typedef struct zone {
    uint32_t id;
    int32_t is_active;
} zone;
typedef struct place {
    const char *name, *function, *file;
    uint32_t line, color;
} place;
static zone (*begin_zone)(const place *, int32_t);
static void (*name_zone)(zone, const char *, size_t);
static void (*end_zone)(zone);

static rh_session *session;
static char names[SPANS][17];

static void require(int condition, const char *otherwise) {
    if (!condition)
        check(rh_error_set(&why, RH_UNAVAILABLE, otherwise));
}

static void leave_the_network(void) {
    require(unshare(CLONE_NEWNET) == 0 || unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0,
            "cannot make a network namespace, so Tracy is not run");
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    require(fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &loopback) == 0, "cannot bring up loopback");
    close(fd);
}

static void find(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    require(address != NULL, name);
    memcpy(function, &address, sizeof address);
}

static void make_zones(int64_t count) {
    static const place here = {"MatMul", "make_zones", __FILE__, __LINE__, 0};
    for (int64_t i = 0; i < count; i++) {
        zone open = begin_zone(&here, 1);
        name_zone(open, names[i], strlen(names[i]));
        end_zone(open);
    }
}

static void make_spans(int64_t count) {
    rh_tracer *tracer = rh_session_tracer(session);
    for (int64_t i = 0; i < count; i++)
        rh_span_end(tracer, rh_span_begin(tracer, names[i], "MatMul"));
}

static void begin_capture(void) {
    rh_run_options options = {sizeof options, .trace_level = RH_FULL_TRACE};
    check(rh_step_begin_with(session, &(rh_run_args){sizeof(rh_run_args), .options = &options},
                             &why));
}

static void end_capture(void) {
    check(rh_step_end(session, &why));
}

int main(int argc, char **argv) {
    require(argc == 2, "usage: bench_tracy LIBRARY");
    leave_the_network();
    setenv("TRACY_NO_SYS_TRACE", "1", 1); /* its sampling would slow both sides */
    void *library = dlopen(argv[1], RTLD_NOW);
    require(library != NULL, "cannot load Tracy");
    find(library, "___tracy_emit_zone_begin", &begin_zone);
    find(library, "___tracy_emit_zone_name", &name_zone);
    find(library, "___tracy_emit_zone_end", &end_zone);

    for (unsigned i = 0; i < SPANS; i++)
        snprintf(names[i], sizeof names[i], "layer%04u/matmul", i);
    check(rh_session_create(NULL, &session, &why));
    work works[] = {{make_zones, .count = SPANS},
                    {make_spans, SPANS, begin_capture, .after = end_capture}};
    measure(works, 2, 101);
    report("Tracy zone with no viewer, 16-byte name copied", &works[0], NULL, NULL);
    report("recorded span", &works[1], &works[0], "Tracy");
    check(rh_session_close(session, &why));
    return 0;
}
