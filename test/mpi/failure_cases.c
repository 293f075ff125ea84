/* SPDX-License-Identifier: BSD-3-Clause */

/* Who is lost and who is not, and how a job ends. test_failure_cases.sh makes the faults. */
#include "test/mpi/failure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CUT_DELAY_SECONDS 0.3

static int large[LARGE_COUNT];
static const char *program;

static void return_errors(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
}

static int by_recv(int source)
{
    return MPI_Recv(NULL, 0, MPI_INT, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static int by_probe(int source)
{
    return MPI_Probe(source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Slower than the guard's ticks. */
static int by_polling(int source)
{
    int found;
    int code;
    MPI_Message message;
    while ((code = MPI_Improbe(source, 0, MPI_COMM_WORLD, &found, &message, MPI_STATUS_IGNORE)) ==
           MPI_SUCCESS) {
        sleep_seconds(0.12);
    }
    return code;
}

static int by_ssend(int peer)
{
    return MPI_Ssend(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
}

static int by_detaching(int peer)
{
    int bytes = sizeof(large) * 2;
    void *buffer = allocate((size_t)bytes);
    MPI_Buffer_attach(buffer, bytes);
    REQUIRE(MPI_Bsend(large, LARGE_COUNT, MPI_INT, peer, 0, MPI_COMM_WORLD) == MPI_SUCCESS);
    MPI_Buffer_detach(&buffer, &bytes);
    free(buffer);
    return MPI_Send(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
}

/* Each rank waits for the victim in one way only, which alone must have it probed. */
static void wait_in_own_way(double until_cut)
{
    static const struct {
        int (*wait)(int peer);
        bool wildcard;
    } ways[] = {{by_recv, false},   {by_recv, true},   {by_probe, false},    {by_polling, false},
                {by_polling, true}, {by_ssend, false}, {by_detaching, false}};
    REQUIRE(world_size == COUNT_OF(ways) + 1);
    return_errors();
    double began = seconds_now();
    require_loss("a wait",
                 ways[world_rank].wait(ways[world_rank].wildcard ? MPI_ANY_SOURCE : VICTIM));
    double took = seconds_now() - began;
    if (took < peer_timeout() * 0.9 || took > until_cut + peer_timeout() + 1) {
        fail("the error came after %.2f s", took);
    }
}

/* The victim was cut off before the job began. */
static void strangers(void)
{
    if (world_rank != VICTIM) {
        wait_in_own_way(0);
    }
}

/* Everything sent has been acknowledged by the time of the cut. */
static void acquaintances(void)
{
    int numbers[2][16] = {0};
    MPI_Alltoall(numbers[0], 1, MPI_INT, numbers[1], 1, MPI_INT, MPI_COMM_WORLD);
    if (world_rank != VICTIM) {
        wait_in_own_way(2 * CUT_DELAY_SECONDS);
    } else {
        sleep_seconds(CUT_DELAY_SECONDS);
        lab("cut host=h%d", VICTIM + 1);
    }
}

static void write_pid_file(void)
{
    char name[32];
    snprintf(name, sizeof(name), "pid.%d", world_rank);
    FILE *file = fopen(name, "w");
    REQUIRE(file != NULL && fprintf(file, "%d\n", getpid()) > 0 && fclose(file) == 0);
}

static void await_witness(void)
{
    await_flag("pid.0");
}

/* Ranks 0 and 1 swap checked messages until the file "stop" appears, or they get an error. */
static void exchange(void)
{
    static int inbox[LARGE_COUNT];
    int code = MPI_SUCCESS;
    int peer = !world_rank;
    for (int round = 0, stop = false; code == MPI_SUCCESS && !stop; round++) {
        if (round == 1) {
            write_pid_file();
        }
        pattern_fill(large, sizeof(large), (uint64_t)round);
        code = MPI_Sendrecv(large, LARGE_COUNT, MPI_INT, peer, 0, inbox, LARGE_COUNT, MPI_INT, peer,
                            0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (code == MPI_SUCCESS) {
            pattern_check(inbox, sizeof(inbox), (uint64_t)round);
            stop = access("stop", F_OK) == 0;
            code = MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
        }
    }
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    printf("rank %d ended with %s\n", world_rank, text);
}

/* Another communicator returns errors, so the loss itself cannot end the job. */
static void tolerant_library(void)
{
    MPI_Comm_set_errhandler(duplicate(MPI_COMM_WORLD), MPI_ERRORS_RETURN);
}

/* The witness's small message is lost, and nothing waits for it. */
static void unheeded_send(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == WITNESS) {
        lab("cut");
        MPI_Send(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD);
    }
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

/* The same, but the witness then finalizes. */
static void last_words(void)
{
    /* The victim sends nothing, or its own warning could come first and hide the witness's. */
    if (world_rank == VICTIM) {
        MPI_Recv(NULL, 0, MPI_INT, WITNESS, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        raise_flag("through");
        await_flag("cut");
        return;
    }
    MPI_Send(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD);
    await_flag("through");
    lab("cut");
    raise_flag("cut");
    MPI_Send(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD);
}

/* The witness sends nothing, so no data of its own can go unacknowledged. */
static void only_wait(int (*wait)(int source), int source)
{
    if (world_rank == WITNESS) {
        lab("cut");
        wait(source);
    }
}

static void only_receive(void)
{
    only_wait(by_recv, VICTIM);
}

static void only_receive_any(void)
{
    only_wait(by_recv, MPI_ANY_SOURCE);
}

static void only_probe(void)
{
    only_wait(by_probe, VICTIM);
}

/* The script lets the victim leave MPI_Finalize early. */
static void probe_for_leaver(void)
{
    if (world_rank == WITNESS) {
        require_loss("Probe", by_probe(VICTIM));
    }
}

static void busy_peer(void)
{
    if (world_rank == VICTIM) {
        for (double began = seconds_now(); seconds_now() - began < 3 * peer_timeout();) {
        }
        MPI_Recv(large, LARGE_COUNT, MPI_INT, WITNESS, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (world_rank == WITNESS) {
        MPI_Send(large, LARGE_COUNT, MPI_INT, VICTIM, 0, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The victim waits on nobody during the cut. Once it is mended, only being told can fail it. */
static void reappearance(void)
{
    return_errors();
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == WITNESS) {
        sleep_seconds(CUT_DELAY_SECONDS);
        lab("cut");
        require_loss("Recv", by_recv(VICTIM));
        lab("mend");
        write_pid_file();
        require_loss("Ssend after the mending", by_ssend(VICTIM));
        return;
    }
    await_witness();
    double began = seconds_now();
    require_loss("Ssend", by_ssend(WITNESS));
    REQUIRE(seconds_now() - began < peer_timeout() * 0.9);
}

/* Rank 2's send, on shared memory, ends only if the witness's failing calls take it. */
static void keep_trying(bool blocking)
{
    return_errors();
    if (world_rank != WITNESS) {
        int code = MPI_Gatherv(large, world_rank == 2 ? LARGE_COUNT : 0, MPI_INT, NULL, NULL, NULL,
                               MPI_INT, WITNESS, MPI_COMM_WORLD);
        if (world_rank == 2) {
            require_loss("Gatherv", code);
            write_pid_file();
        }
        return;
    }
    lab("cut");
    require_loss("Recv", by_recv(1));
    for (MPI_Request request; access("pid.2", F_OK) != 0; sleep_seconds(0.01)) {
        REQUIRE(blocking || MPI_Ibarrier(MPI_COMM_WORLD, &request) == MPI_SUCCESS);
        require_loss("Barrier", blocking ? MPI_Barrier(MPI_COMM_WORLD)
                                         : MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
}

static void keep_calling(void)
{
    keep_trying(true);
}

static void keep_waiting(void)
{
    keep_trying(false);
}

/* The root fails at rank 1's part, never asks for rank 2's, and then makes no more calls. */
static void root_walks_away(void)
{
    static int gathered[LARGE_COUNT + 1];
    static const int counts[] = {0, 1, LARGE_COUNT};
    static const int places[] = {0, 0, 1};
    if (world_rank == 1) {
        lab("cut between=h1,h2");
    }
    int code = MPI_Gatherv(large, counts[world_rank], MPI_INT, gathered, counts, places, MPI_INT,
                           WITNESS, MPI_COMM_WORLD);
    if (world_rank != 1) {
        require_loss("Gatherv", code);
        write_pid_file();
        await_flag("pid.2");
    }
}

#define PREFERENCE_KEY "ompi_comm_coll_preference"

static MPI_Comm with_preference(const char *components)
{
    MPI_Info info;
    MPI_Comm comm;
    char kept[MPI_MAX_INFO_VAL + 1];
    int found;
    MPI_Info_create(&info);
    MPI_Info_set(info, PREFERENCE_KEY, components);
    REQUIRE(MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm) == MPI_SUCCESS);
    MPI_Info_free(&info);
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get(info, PREFERENCE_KEY, MPI_MAX_INFO_VAL, kept, &found);
    REQUIRE(!found || strcmp(kept, components) == 0);
    MPI_Info_free(&info);
    return comm;
}

/* $PREFERENCES has one for each communicator, with spaces between. */
static void preferences(void)
{
    MPI_Comm comms[8];
    size_t count = 0;
    char *rest = getenv("PREFERENCES");
    while (rest != NULL && count < COUNT_OF(comms)) {
        comms[count++] = with_preference(strsep(&rest, " "));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == WITNESS) {
        sleep_seconds(CUT_DELAY_SECONDS);
        lab("cut");
        write_pid_file();
    }
    await_witness();
    for (size_t i = 0; i < count; i++) {
        require_loss("Barrier", MPI_Barrier(comms[i]));
    }
}

/* Only the communicator that a call was made on returns errors. */
static void own_handler(void)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Comm created;
    MPI_Request request;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (world_rank == WITNESS) {
        lab("cut");
    }
    for (int code = MPI_SUCCESS; code == MPI_SUCCESS;) {
        MPI_Ibarrier(comm, &request);
        code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Comm_idup(comm, &created, &request);
    require_loss("Comm_idup", MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static int noted_error;

static void note_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    noted_error = *code;
}

/* Only the leaders are cut off from each other, and the other ranks wait for them. */
static void join_across_cut(const char *match)
{
    return_errors();
    MPI_Comm half = make_half(MPI_COMM_WORLD);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(note_error, &handler);
    disguise_handler(handler, (handler_form_t)(world_rank % HANDLER_FORMS));
    MPI_Comm_set_errhandler(half, handler);
    MPI_Comm joined;
    if (world_rank == WITNESS) {
        lab("cut between=h1,h%d %s", world_size / 2 + 1, match);
        write_pid_file();
    }
    await_witness();
    require_loss("Intercomm_create", join_halves(half, MPI_COMM_WORLD, &joined));
    require_loss("the handler of Intercomm_create", noted_error);
    REQUIRE(MPI_Barrier(half) == MPI_SUCCESS);
}

static void leaders_apart(void)
{
    join_across_cut("");
}

/* Their first messages, of one number each, pass. Their lists of members do not. */
static void leaders_parted(void)
{
    join_across_cut("over=140");
}

/* Each child is "rank 0 of a connected job on h2", so the two losses have the same text. */
static void namesakes(void)
{
    char *arguments[] = {"namesake", NULL};
    MPI_Comm children[2];
    MPI_Info place;
    return_errors();
    MPI_Info_create(&place);
    MPI_Info_set(place, "host", "h2");
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        REQUIRE(MPI_Comm_spawn(program, arguments, 1, place, 0, MPI_COMM_WORLD, &children[i],
                               MPI_ERRCODES_IGNORE) == MPI_SUCCESS);
        MPI_Comm_set_errhandler(children[i], MPI_ERRORS_RETURN);
        REQUIRE(MPI_Barrier(children[i]) == MPI_SUCCESS);
    }
    MPI_Info_free(&place);
    lab("cut");
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        require_loss("Recv", MPI_Recv(NULL, 0, MPI_INT, 0, 0, children[i], MPI_STATUS_IGNORE));
    }
}

static void namesake(void)
{
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    MPI_Barrier(parent);
    require_loss("Recv", MPI_Recv(NULL, 0, MPI_INT, 0, 0, parent, MPI_STATUS_IGNORE));
}

/* Both jobs make the calls that wait in the runtime, and nothing is cut. */
static void join_forces(MPI_Comm relatives)
{
    MPI_Comm both;
    MPI_Comm created;
#if OMPI_MAJOR_VERSION >= 5
    MPI_Group local;
    MPI_Group remote;
    MPI_Comm_group(relatives, &local);
    MPI_Comm_remote_group(relatives, &remote);
    MPI_Intercomm_create_from_groups(local, 0, remote, 0, "both", MPI_INFO_NULL,
                                     MPI_ERRORS_ARE_FATAL, &created);
    MPI_Barrier(created);
    MPI_Comm_free(&created);
#endif
    MPI_Intercomm_merge(relatives, false, &both);
    MPI_Comm_spawn(program, (char *[]){"newcomer", NULL}, 1, MPI_INFO_NULL, 0, both, &created,
                   MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&created);
    MPI_Comm_free(&both);
    MPI_Comm_disconnect(&relatives);
}

static void newcomer(void)
{
    MPI_Comm parents;
    MPI_Comm_get_parent(&parents);
    MPI_Comm_disconnect(&parents);
}

static void guarded_parent(void)
{
    char *command[] = {"OMPI_MCA_coll=^dgram", (char *)program, "unguarded_child", NULL};
    MPI_Comm child;
    MPI_Comm_spawn("env", command, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &child,
                   MPI_ERRCODES_IGNORE);
    join_forces(child);
}

static void unguarded_child(void)
{
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    join_forces(parent);
}

#if OMPI_MAJOR_VERSION >= 5
/* With no MPI_COMM_WORLD, the job's very first messages are those that make a communicator. */
static int in_session(bool second)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    if (second) {
        REQUIRE(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) == MPI_SUCCESS);
        REQUIRE(MPI_Session_finalize(&session) == MPI_SUCCESS);
    }
    REQUIRE(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) == MPI_SUCCESS);
    REQUIRE(MPI_Group_from_session_pset(session, "mpi://WORLD", &group) == MPI_SUCCESS);
    require_loss("Comm_create_from_group",
                 MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
}
#endif

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"strangers", strangers},
        {"acquaintances", acquaintances},
        {"return_errors", return_errors},
        {"tolerant_library", tolerant_library},
        {"exchange", exchange},
        {"unheeded_send", unheeded_send},
        {"last_words", last_words},
        {"only_receive", only_receive},
        {"only_receive_any", only_receive_any},
        {"only_probe", only_probe},
        {"busy_peer", busy_peer},
        {"reappearance", reappearance},
        {"keep_calling", keep_calling},
        {"keep_waiting", keep_waiting},
        {"own_handler", own_handler},
        {"leaders_apart", leaders_apart},
        {"leaders_parted", leaders_parted},
        {"namesakes", namesakes},
        {"namesake", namesake},
        {"guarded_parent", guarded_parent},
        {"unguarded_child", unguarded_child},
        {"newcomer", newcomer},
        {"preferences", preferences},
        {"root_walks_away", root_walks_away},
        {"probe_for_leaver", probe_for_leaver},
    };
#if OMPI_MAJOR_VERSION >= 5
    if (argc == 3 && strcmp(argv[1], "in_session") == 0) {
        return in_session(strcmp(argv[2], "second") == 0);
    }
#endif
    program = argv[0];
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
