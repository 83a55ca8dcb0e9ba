/* Which MPI this is, the job, and its communicators. Nothing here communicates, since another rank
 * may be running without Wisp. */
#include "preload/libraries/mpi.h"
#include "preload/probes/unseen_waits.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUCKETS = 256, MPICH_WORLD = 0x44000000, THREAD_MULTIPLE = 3 };

static const mpi_abi mpich = {
    .handle_size = 4, .status_size = 20, .source_offset = 8, .no_status = 1, .no_process = -1};
static const mpi_abi open_mpi = {.handle_size = sizeof(word), .status_size = 24, .no_process = -2};

mpi_world world;

static struct {
    int (*comm_rank)(word comm, int32_t *rank);
    int (*comm_test_inter)(word comm, int *flag);
    int (*comm_group)(word comm, word *group);
    int (*comm_remote_group)(word comm, word *group);
    int (*group_size)(word group, int32_t *size);
    int (*group_translate_ranks)(word group, int count, const int32_t *ranks, word other,
                                 int32_t *translated);
    int (*group_free)(word *group);
    int (*query_thread)(int *level);
} library;

static communicator everyone, *communicators[BUCKETS];
static uint32_t table_lock;

void lock_tables_now(void)
{
    while (WISPI_SWAP(&table_lock, 1u))
        sched_yield();
}

void unlock_tables_now(void)
{
    WISPI_RELEASE(&table_lock, 0u);
}

void find_job(void)
{
    static const char *const names[] = {"PMIX_NAMESPACE", "PMI_KVSNAME", "SLURM_JOB_ID",
                                        "SLURM_STEP_ID"};
    world.job = 1;
    for (size_t i = 0; i < WISPI_COUNT(names); i++)
        for (const char *text = getenv(names[i]); text && *text; text++)
            world.job = mix(world.job, (unsigned char)*text);
}

static bool find_functions(const void *init)
{
    const struct {
        void *place;
        const char *name;
    } wanted[] = {{&library.comm_rank, "PMPI_Comm_rank"},
                  {&library.comm_test_inter, "PMPI_Comm_test_inter"},
                  {&library.comm_group, "PMPI_Comm_group"},
                  {&library.comm_remote_group, "PMPI_Comm_remote_group"},
                  {&library.group_size, "PMPI_Group_size"},
                  {&library.group_translate_ranks, "PMPI_Group_translate_ranks"},
                  {&library.group_free, "PMPI_Group_free"},
                  {&library.query_thread, "PMPI_Query_thread"},
                  {&world.type_size, "PMPI_Type_size_x"},
                  {&world.test_cancelled, "PMPI_Test_cancelled"}};
    for (size_t i = 0; i < WISPI_COUNT(wanted); i++) {
        void *function = find_beside(init, wanted[i].name);
        if (!function)
            return false;
        memcpy(wanted[i].place, &function, sizeof function);
    }
    return true;
}

/* Open MPI's world is a variable, of which the program may have its own copy. */
static bool find_family(const void *init)
{
    void *own = find_beside(init, "ompi_mpi_comm_world");
    void *copy = own ? dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") : NULL;
    if (own && !copy)
        dlerror();
    world.abi = own ? open_mpi : mpich;
    world.handle = own ? (word)(copy ? copy : own) : MPICH_WORLD;
    return own || find_beside(init, "MPIR_Dup_fn");
}

static void tell_number(wisp_site *key, int32_t number)
{
    char text[16];
    wisp_info(key, text, (size_t)snprintf(text, sizeof text, "%d", number));
}

void join_world(const void *init)
{
    static wisp_site rank_key = PROBE_SITE(WISPI_RANK_FACT, "mpi", 0),
                     ranks_key = PROBE_SITE(WISPI_RANKS_FACT, "mpi", 0);
    char name[32];
    int level = THREAD_MULTIPLE;
    word group = 0;
    if (!find_family(init) || !find_functions(init)) {
        tell_of_unseen_waits("the program's MPI is neither Open MPI nor of MPICH's family");
        return;
    }
    library.comm_rank(world.handle, &world.rank);
    library.comm_group(world.handle, &group);
    library.query_thread(&level);
    everyone =
        (communicator){.id = world.job, .rank = world.rank, .users = 1, .is_described = true};
    library.group_size(group, &everyone.peer_count);
    library.group_free(&group);
    world.has_threads = level == THREAD_MULTIPLE;
    tell_number(&rank_key, world.rank);
    tell_number(&ranks_key, everyone.peer_count);
    wisp_thread_name(name, (size_t)snprintf(name, sizeof name, "rank %d", world.rank));
    WISPI_RELEASE(&world.is_ready, true);
}

/* Returns a group's ranks in the world, or NULL, and frees the group. */
static int32_t *list_members(word group, int32_t *count, uint64_t *hash)
{
    word all = 0;
    library.group_size(group, count);
    size_t size = (size_t)*count * sizeof(int32_t);
    int32_t *own = take_memory(size), *members = own ? take_memory(size) : NULL;
    for (int32_t i = 0; members && i < *count; i++)
        own[i] = i;
    if (members && !library.comm_group(world.handle, &all)) {
        library.group_translate_ranks(group, *count, own, all, members);
        library.group_free(&all);
    }
    *hash = world.job;
    for (int32_t i = 0; members && i < *count; i++)
        *hash = mix(*hash, (uint32_t)members[i]);
    return_memory(own, size);
    library.group_free(&group);
    return members;
}

/* The two sides of an intercommunicator see its groups the other way round, so those are added. */
static void describe(communicator *comm)
{
    communicator found = {0};
    word group = 0, remote = 0;
    uint64_t hash = 0, remote_hash = 0;
    int is_inter = 0;
    if (library.comm_test_inter(comm->handle, &is_inter) ||
        library.comm_group(comm->handle, &group))
        return;
    library.comm_rank(comm->handle, &found.rank);
    found.peers = list_members(group, &found.peer_count, &hash);
    if (is_inter && !library.comm_remote_group(comm->handle, &remote)) {
        return_memory(found.peers, (size_t)found.peer_count * sizeof *found.peers);
        found.peers = list_members(remote, &found.peer_count, &remote_hash);
    }
    lock_tables();
    bool is_first = found.peers && !comm->is_described;
    if (is_first) {
        comm->id = mix(comm->id, hash + remote_hash);
        comm->rank = found.rank;
        comm->peers = found.peers;
        comm->peer_count = found.peer_count;
        comm->is_inter = is_inter;
        WISPI_RELEASE(&comm->is_described, true);
    }
    unlock_tables();
    if (!is_first)
        return_memory(found.peers, (size_t)found.peer_count * sizeof *found.peers);
}

/* With the lock. Returns the link to it, or the NULL at the end of its chain. */
static communicator **link_to(word handle)
{
    communicator **link = communicators + mix(0, handle) % BUCKETS;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

/* Returns the one that the table then has. */
static communicator *insert(word handle, uint64_t seed)
{
    communicator *fresh = take_memory(sizeof *fresh);
    lock_tables();
    communicator **link = link_to(handle), *found = *link;
    if (fresh && !found) {
        *fresh = (communicator){.handle = handle, .id = seed, .users = 1};
        *link = fresh;
    }
    unlock_tables();
    if (found)
        return_memory(fresh, sizeof *fresh);
    return found ? found : fresh;
}

communicator *find_communicator(word given)
{
    word handle = as_handle(given);
    if (WISPI_LIKELY(handle == world.handle))
        return &everyone;
    lock_tables();
    communicator *comm = *link_to(handle);
    unlock_tables();
    comm = comm ? comm : insert(handle, 0);
    if (comm && !WISPI_ACQUIRE(&comm->is_described))
        describe(comm);
    return comm && comm->is_described ? comm : NULL;
}

void add_communicator(word handle, uint64_t seed)
{
    forget_communicator(handle);
    insert(handle, seed);
}

void forget_communicator(word handle)
{
    lock_tables();
    communicator **link = link_to(handle), *comm = *link;
    if (comm)
        *link = comm->next;
    unlock_tables();
    release_communicator(comm);
}

void release_communicator(communicator *comm)
{
    if (!comm || !comm->handle || WISPI_ADD(&comm->users, UINT32_MAX))
        return;
    return_memory(comm->peers, (size_t)comm->peer_count * sizeof *comm->peers);
    return_memory(comm, sizeof *comm);
}
