/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * While the application polls, the thread watches no socket, because each packet would wake it. It
 * sleeps on a timer that the application keeps putting off, like a watchdog's. When that fires, the
 * thread watches the sockets, and wakes for each packet and protocol timer until the application
 * is back.
 *
 * The timer is a timerfd, so that another thread can move it without waking this one.
 */
#include "opal/dgram/transport/background.h"

#include "opal/dgram/transport/pump.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define LOOK_IN_HOLDING (700 * DGRAM_US)
#define LOOK_IN_OWING (2 * DGRAM_MS)
#define LOOK_IN_IDLE (8 * DGRAM_MS)
#define LOOK_IN_CROWDED (50 * DGRAM_MS)
#define POLL_INTERVAL (200 * DGRAM_US)
#define BLIND_POLL_INTERVAL DGRAM_MS
#define TIME_SLICE (100 * DGRAM_US)

/* Keeps `wakes_at` true to the timer, which is also set outside the transport's lock. */
static pthread_mutex_t timer_lock = PTHREAD_MUTEX_INITIALIZER;

static void write_timer(dgram_background_t *background, dgram_time_t now, dgram_time_t time)
{
    struct itimerspec setting = {0};
    if (time != DGRAM_NEVER) {
        setting.it_value = dgram_timespec_of(time);
    }
    background->set_at = now;
    background->wakes_at = time;
    timerfd_settime(background->timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

static void set_timer(dgram_background_t *background, dgram_time_t now, dgram_time_t time)
{
    pthread_mutex_lock(&timer_lock);
    write_timer(background, now, time);
    pthread_mutex_unlock(&timer_lock);
}

static void hasten_timer(dgram_background_t *background, dgram_time_t now, dgram_time_t time)
{
    pthread_mutex_lock(&timer_lock);
    if (time < background->wakes_at) {
        write_timer(background, now, time);
    }
    pthread_mutex_unlock(&timer_lock);
}

static dgram_time_t look_in_at(const dgram_transport_t *transport)
{
    dgram_time_t now = transport->now;
    if (transport->holding) {
        return now + LOOK_IN_HOLDING;
    }
    if (transport->background.crowding.crowded) {
        return now + LOOK_IN_CROWDED;
    }
    if (dgram_node_has_output(&transport->node) || transport->busy != 0) {
        return now + LOOK_IN_OWING;
    }
    return dgram_clamp(dgram_timers_next(&transport->node.timers), now + LOOK_IN_OWING,
                       now + LOOK_IN_IDLE);
}

void dgram_background_unlock(dgram_transport_t *transport)
{
    dgram_time_t now = transport->now;
    dgram_time_t time = look_in_at(transport);
    pthread_mutex_unlock(&transport->lock);
    /* After the unlock, so that a thread that found the lock taken is sure to be woken again. */
    if (time < transport->background.wakes_at) {
        hasten_timer(&transport->background, now, time);
    }
}

void dgram_background_postpone(dgram_transport_t *transport)
{
    dgram_background_t *background = &transport->background;
    dgram_crowding_update(&background->crowding, transport->now);
    dgram_time_t wakes_at = background->wakes_at;
    dgram_time_t set_at = background->set_at;
    if (!transport->holding && wakes_at != DGRAM_NEVER &&
        transport->now > set_at + dgram_excess(wakes_at, set_at) / 2) {
        set_timer(background, transport->now, look_in_at(transport));
    }
}

static void watch(dgram_transport_t *transport, bool watching)
{
    for (unsigned i = 0; watching != transport->background.watching && i < transport->port_count;
         i++) {
        struct event *readable = transport->port[i].readable;
        if (readable != NULL) {
            (void)(watching ? event_add(readable, NULL) : event_del(readable));
        }
    }
    transport->background.watching = watching;
}

static dgram_time_t next_duty_at(const dgram_transport_t *transport)
{
    dgram_time_t time = dgram_timers_next(&transport->node.timers);
    if (transport->busy != 0) {
        return dgram_min(time, transport->now + POLL_INTERVAL);
    }
    if (dgram_node_has_output(&transport->node)) {
        return transport->now;
    }
    for (unsigned i = 0; i < transport->port_count; i++) {
        if (transport->port[i].readable == NULL) {
            time = dgram_min(time, transport->now + BLIND_POLL_INTERVAL);
        } else if (!dgram_channel_may_sleep(transport->port[i].channel)) {
            time = transport->now;
        }
    }
    return time;
}

static void serve(dgram_transport_t *transport)
{
    dgram_time_t usual = transport->background.crowding.crowded ? LOOK_IN_CROWDED : LOOK_IN_OWING;
    bool alone = dgram_update_time(transport) - transport->progressed_at >= usual / 2;
    if (alone) {
        (void)dgram_pump_read_all(transport);
    }
    if (transport->node.peer_count > 0 && dgram_node_has_output(&transport->node)) {
        transport->engaged = true;
    }
    dgram_pump_write(transport);
    watch(transport, alone);
    set_timer(&transport->background, transport->now,
              alone ? next_duty_at(transport) : look_in_at(transport));
}

static void on_wake(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    dgram_transport_t *transport = argument;
    dgram_background_t *background = &transport->background;
    uint64_t expirations = 0;
    if (fd == background->timer_fd && read(fd, &expirations, sizeof expirations) < 0) {
        return; /* it was set again meanwhile */
    }
    background->wakes_at = DGRAM_NEVER;
    if (pthread_mutex_trylock(&transport->lock) == 0) {
        serve(transport);
        pthread_mutex_unlock(&transport->lock);
    } else {
        watch(transport, false);
    }
    if (background->stopping) {
        event_base_loopbreak(background->base);
    }
}

static void on_report(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    dgram_transport_t *transport = argument;
    pthread_mutex_lock(&transport->lock);
    dgram_counters_t counters = dgram_node_counters(&transport->node);
    pthread_mutex_unlock(&transport->lock);
    transport->config.report(&counters);
}

/*
 * The thread usually shares its core with a rank that never sleeps. Since Linux 6.12, asking for a
 * short time slice lets it run as soon as it wakes; earlier kernels do so unasked.
 */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0) {
        attributes.runtime = TIME_SLICE;
        (void)syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

static void *run(void *argument)
{
    dgram_transport_t *transport = argument;
    (void)pthread_setname_np(pthread_self(), "dgram");
    ask_for_short_slices();
    (void)event_base_dispatch(transport->background.base);
    return NULL;
}

/* With epoll, every packet would pay for a wake-up call, whether or not anyone is watching. */
static struct event_base *make_base(void)
{
    struct event_config *config = event_config_new();
    if (config == NULL) {
        return NULL;
    }
    (void)event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
    bool only_poll = event_config_avoid_method(config, "epoll") == 0 &&
                     event_config_avoid_method(config, "select") == 0;
    struct event_base *base = only_poll ? event_base_new_with_config(config) : NULL;
    event_config_free(config);
    return base;
}

static struct event *make_reader(dgram_transport_t *transport, int fd)
{
    return event_new(transport->background.base, fd, EV_READ | EV_PERSIST, on_wake, transport);
}

static bool start_reports(dgram_transport_t *transport)
{
    dgram_background_t *background = &transport->background;
    dgram_time_t interval = transport->config.report_interval;
    struct timeval period = {(time_t)(interval / DGRAM_SECOND),
                             (suseconds_t)(interval % DGRAM_SECOND / DGRAM_US)};
    background->report = event_new(background->base, -1, EV_PERSIST, on_report, transport);
    return background->report != NULL &&
           (interval == 0 || event_add(background->report, &period) == 0);
}

static bool make_events(dgram_transport_t *transport)
{
    dgram_background_t *background = &transport->background;
    background->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    background->base = background->timer_fd >= 0 ? make_base() : NULL;
    background->timer = background->base ? make_reader(transport, background->timer_fd) : NULL;
    if (background->timer == NULL || event_add(background->timer, NULL) != 0) {
        return false;
    }
    for (unsigned i = 0; i < transport->port_count; i++) {
        int fd = dgram_channel_wait_fd(transport->port[i].channel);
        struct event *readable = fd >= 0 ? make_reader(transport, fd) : NULL;
        transport->port[i].readable = readable;
        /* Only the first event_add() of a descriptor allocates, so watch() cannot fail. */
        if (fd >= 0 && (readable == NULL || event_add(readable, NULL) != 0)) {
            return false;
        }
    }
    background->watching = true;
    set_timer(background, transport->now, next_duty_at(transport));
    return start_reports(transport);
}

/* Signals are the application's, so the thread takes none. */
static int start_thread(dgram_transport_t *transport)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&transport->background.thread, NULL, run, transport);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    transport->background.running = error == 0;
    return error;
}

bool dgram_background_start(dgram_transport_t *transport, dgram_text_t *why)
{
    errno = ENOMEM;
    int error = make_events(transport) ? start_thread(transport) : errno;
    if (!transport->background.running) {
        dgram_text_add(why, "The background thread cannot start: %s.", strerror(error));
    }
    return transport->background.running;
}

static void free_event(struct event **event)
{
    if (*event != NULL) {
        event_free(*event);
        *event = NULL;
    }
}

void dgram_background_stop(dgram_transport_t *transport)
{
    dgram_background_t *background = &transport->background;
    if (background->running) {
        background->stopping = true;
        set_timer(background, 0, 1);
        pthread_join(background->thread, NULL);
    }
    for (unsigned i = 0; i < transport->port_count; i++) {
        free_event(&transport->port[i].readable);
    }
    free_event(&background->timer);
    free_event(&background->report);
    if (background->base != NULL) {
        event_base_free(background->base);
    }
    if (background->timer_fd >= 0) {
        close(background->timer_fd);
    }
    *background = (dgram_background_t){.timer_fd = -1};
}
