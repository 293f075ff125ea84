/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/mca/btl/dgram/btl_dgram_rdma.h"

#include "opal/mca/btl/dgram/btl_dgram_osc.h"

#include "opal/class/opal_free_list.h"
#include "opal/dgram/transport/one_sided.h"

#define CALLS_PER_GROWTH 64

/* osc/rdma takes the BTL with the least, and shared memory or an RDMA card should win. */
#define LATENCY 1000

/* Open MPI hands others the first btl_registration_handle_size bytes. */
typedef struct mca_btl_base_registration_handle_t {
    uint8_t key[8];
    dgram_region_t *region;
} handle_t;

/* What to tell the caller when its operation is complete. */
typedef struct caller {
    mca_btl_dgram_endpoint_t *endpoint;
    handle_t *local_handle;
    mca_btl_base_rdma_completion_fn_t callback;
    void *context;
    void *data;
} caller_t;

typedef struct call {
    opal_free_list_item_t item;
    caller_t caller;
    dgram_operation_t operation;
} call_t;

static OBJ_CLASS_INSTANCE(call_t, opal_free_list_item_t, NULL, NULL);

static opal_free_list_t calls;
static _Thread_local unsigned registrations;

/* Stands for this process, which has no peer. */
static mca_btl_dgram_endpoint_t self = {.owner.label = "this rank itself"};

/* An endpoint of this module is the address of a send endpoint's `peer`, so that the two differ. */
static mca_btl_dgram_endpoint_t *disguise(mca_btl_dgram_endpoint_t *endpoint)
{
    return (mca_btl_dgram_endpoint_t *)(void *)&endpoint->peer;
}

mca_btl_dgram_endpoint_t *mca_btl_dgram_rdma_reveal(mca_btl_dgram_endpoint_t *disguised)
{
    return DGRAM_CONTAINER(disguised, mca_btl_dgram_endpoint_t, peer);
}

static int add_procs(mca_btl_base_module_t *module, size_t count, opal_proc_t **procs,
                     mca_btl_dgram_endpoint_t **endpoints, opal_bitmap_t *reachable)
{
    (void)module;
    for (size_t i = 0; i < count; i++) {
        mca_btl_dgram_endpoint_t *endpoint = NULL;
        if (mca_btl_dgram_osc_offer_for(procs[i])) {
            endpoint = procs[i] == opal_proc_local_get()
                           ? &self
                           : mca_btl_dgram_endpoint_for_proc(procs[i]);
        }
        endpoints[i] = endpoint != NULL ? disguise(endpoint) : NULL;
        if (endpoint != NULL && reachable != NULL) {
            (void)opal_bitmap_set_bit(reachable, (int)i);
        }
    }
    return OPAL_SUCCESS;
}

static handle_t *register_memory(mca_btl_base_module_t *module, mca_btl_dgram_endpoint_t *endpoint,
                                 void *base, size_t size, uint32_t flags)
{
    (void)module;
    (void)endpoint;
    (void)flags;
    handle_t *handle = calloc(1, sizeof *handle);
    if (handle == NULL) {
        return NULL;
    }
    handle->region =
        dgram_transport_register(mca_btl_dgram_transport, (dgram_memory_t){base, size}, NULL);
    if (handle->region == NULL) {
        free(handle);
        return NULL;
    }
    dgram_write(handle->key, handle->region->key, sizeof handle->key);
    registrations++;
    return handle;
}

unsigned mca_btl_dgram_rdma_registrations(void)
{
    return registrations;
}

static int deregister_memory(mca_btl_base_module_t *module, handle_t *handle)
{
    (void)module;
    dgram_transport_deregister(mca_btl_dgram_transport, handle->region);
    free(handle);
    return OPAL_SUCCESS;
}

bool mca_btl_dgram_rdma_start(const mca_btl_dgram_endpoint_t *endpoint,
                              dgram_operation_t *operation)
{
    dgram_start_t outcome =
        dgram_transport_start(mca_btl_dgram_transport, endpoint->peer, operation);
    if (outcome == DGRAM_START_LOST) {
        mca_btl_dgram_abort(&endpoint->loss);
    }
    return outcome == DGRAM_START_OK;
}

void mca_btl_dgram_rdma_check(const mca_btl_dgram_endpoint_t *endpoint,
                              const dgram_operation_t *operation)
{
    if (operation->refused) {
        opal_show_help(MCA_BTL_DGRAM_HELP, "access refused", true, (int)OPAL_PROC_MY_NAME.vpid,
                       opal_process_info.nodename, endpoint->owner.label,
                       (unsigned long)operation->refusal.bytes,
                       (unsigned long)operation->refusal.address);
        mca_btl_dgram_stop_job();
    }
}

/* osc/rdma would turn an error status into MPI_SUCCESS, so a failure ends the job. */
static void on_completed(dgram_operation_t *operation)
{
    call_t *call = DGRAM_CONTAINER(operation, call_t, operation);
    const caller_t *caller = &call->caller;
    mca_btl_dgram_rdma_check(mca_btl_dgram_rdma_reveal(caller->endpoint), operation);
    if (caller->callback != NULL) {
        caller->callback(&mca_btl_dgram_rdma_module, caller->endpoint, operation->local,
                         caller->local_handle, caller->context, caller->data, OPAL_SUCCESS);
    }
    opal_free_list_return(&calls, &call->item);
}

/* What osc/rdma asks for, less the key. */
typedef struct access {
    dgram_rma_tag_t tag;
    void *local;
    uint64_t address;
    const handle_t *remote_handle;
    size_t bytes;
    dgram_atomic_t atomic;
} access_t;

static inline int start(const access_t *access, const caller_t *caller)
{
    call_t *call = (call_t *)opal_free_list_get(&calls);
    if (call == NULL) {
        return OPAL_ERR_OUT_OF_RESOURCE;
    }
    call->caller = *caller;
    dgram_operation_t *operation = &call->operation;
    static const handle_t no_region; /* for a window of no bytes */
    const handle_t *handle = access->remote_handle != NULL ? access->remote_handle : &no_region;
    dgram_reader_t key = {.next = handle->key, .left = sizeof handle->key};
    operation->key = dgram_read(&key, sizeof operation->key);
    operation->tag = access->tag;
    operation->address = access->address;
    operation->local = access->local;
    operation->bytes = access->bytes;
    operation->atomic = access->atomic;
    operation->completed = on_completed;
    if (!mca_btl_dgram_rdma_start(mca_btl_dgram_rdma_reveal(caller->endpoint), operation)) {
        opal_free_list_return(&calls, &call->item);
        return OPAL_ERR_OUT_OF_RESOURCE;
    }
    return OPAL_SUCCESS;
}

static int put(mca_btl_base_module_t *module, mca_btl_dgram_endpoint_t *endpoint, void *local,
               uint64_t address, handle_t *local_handle, handle_t *remote_handle, size_t size,
               int flags, int order, mca_btl_base_rdma_completion_fn_t callback, void *context,
               void *data)
{
    (void)module, (void)flags, (void)order;
    return start(&(access_t){DGRAM_TAG_PUT, local, address, remote_handle, size, {0}},
                 &(caller_t){endpoint, local_handle, callback, context, data});
}

static int get(mca_btl_base_module_t *module, mca_btl_dgram_endpoint_t *endpoint, void *local,
               uint64_t address, handle_t *local_handle, handle_t *remote_handle, size_t size,
               int flags, int order, mca_btl_base_rdma_completion_fn_t callback, void *context,
               void *data)
{
    (void)module, (void)flags, (void)order;
    return start(&(access_t){DGRAM_TAG_GET, local, address, remote_handle, size, {0}},
                 &(caller_t){endpoint, local_handle, callback, context, data});
}

/* DGRAM_ATOMIC_KINDS for any that the module does not claim. */
static dgram_atomic_kind_t kind_of(mca_btl_base_atomic_op_t op, int flags)
{
    if (flags & MCA_BTL_ATOMIC_FLAG_FLOAT) {
        return DGRAM_ATOMIC_KINDS;
    }
    switch (op) {
    case MCA_BTL_ATOMIC_ADD:
        return DGRAM_ATOMIC_ADD;
    case MCA_BTL_ATOMIC_AND:
        return DGRAM_ATOMIC_AND;
    case MCA_BTL_ATOMIC_OR:
        return DGRAM_ATOMIC_OR;
    case MCA_BTL_ATOMIC_XOR:
        return DGRAM_ATOMIC_XOR;
    case MCA_BTL_ATOMIC_SWAP:
        return DGRAM_ATOMIC_SWAP;
    default:
        return DGRAM_ATOMIC_KINDS;
    }
}

static size_t width_of(int flags)
{
    return flags & MCA_BTL_ATOMIC_FLAG_32BIT ? sizeof(uint32_t) : sizeof(uint64_t);
}

static int fetch_and_op(mca_btl_base_module_t *module, mca_btl_dgram_endpoint_t *endpoint,
                        void *local, uint64_t address, handle_t *local_handle,
                        handle_t *remote_handle, mca_btl_base_atomic_op_t op, uint64_t operand,
                        int flags, int order, mca_btl_base_rdma_completion_fn_t callback,
                        void *context, void *data)
{
    (void)module, (void)order;
    dgram_atomic_t atomic = {.kind = kind_of(op, flags), .operand = operand};
    if (atomic.kind == DGRAM_ATOMIC_KINDS) {
        return OPAL_ERR_NOT_SUPPORTED;
    }
    return start(
        &(access_t){DGRAM_TAG_ATOMIC, local, address, remote_handle, width_of(flags), atomic},
        &(caller_t){endpoint, local_handle, callback, context, data});
}

/* With this, osc/rdma need not wait for the release of a lock. */
static int op_only(mca_btl_base_module_t *module, mca_btl_dgram_endpoint_t *endpoint,
                   uint64_t address, handle_t *remote_handle, mca_btl_base_atomic_op_t op,
                   uint64_t operand, int flags, int order,
                   mca_btl_base_rdma_completion_fn_t callback, void *context, void *data)
{
    return fetch_and_op(module, endpoint, NULL, address, NULL, remote_handle, op, operand, flags,
                        order, callback, context, data);
}

static int compare_and_swap(mca_btl_base_module_t *module, mca_btl_dgram_endpoint_t *endpoint,
                            void *local, uint64_t address, handle_t *local_handle,
                            handle_t *remote_handle, uint64_t compare, uint64_t value, int flags,
                            int order, mca_btl_base_rdma_completion_fn_t callback, void *context,
                            void *data)
{
    (void)module, (void)order;
    dgram_atomic_t atomic = {DGRAM_ATOMIC_COMPARE_SWAP, value, compare};
    return start(
        &(access_t){DGRAM_TAG_ATOMIC, local, address, remote_handle, width_of(flags), atomic},
        &(caller_t){endpoint, local_handle, callback, context, data});
}

mca_btl_base_module_t mca_btl_dgram_rdma_module = {
    .btl_component = &mca_btl_dgram_component,
    .btl_latency = LATENCY,
    /* Open MPI 5 derives limits from these for windows that do not use this module. */
    .btl_eager_limit = DGRAM_MESSAGE_MAX_BYTES,
    .btl_max_send_size = DGRAM_MESSAGE_MAX_BYTES,
    .btl_flags = MCA_BTL_FLAGS_RDMA | MCA_BTL_FLAGS_ATOMIC_FOPS | MCA_BTL_FLAGS_ATOMIC_OPS |
                 MCA_BTL_DGRAM_REMOTE_COMPLETION,
    .btl_atomic_flags = MCA_BTL_ATOMIC_SUPPORTS_ADD | MCA_BTL_ATOMIC_SUPPORTS_AND |
                        MCA_BTL_ATOMIC_SUPPORTS_OR | MCA_BTL_ATOMIC_SUPPORTS_XOR |
                        MCA_BTL_ATOMIC_SUPPORTS_SWAP | MCA_BTL_ATOMIC_SUPPORTS_CSWAP |
                        MCA_BTL_ATOMIC_SUPPORTS_32BIT,
    .btl_registration_handle_size = offsetof(handle_t, region),
    .btl_get_limit = SIZE_MAX,
    .btl_put_limit = SIZE_MAX,
    .btl_get_local_registration_threshold = SIZE_MAX,
    .btl_put_local_registration_threshold = SIZE_MAX,
    .btl_add_procs = add_procs,
    .btl_put = put,
    .btl_get = get,
    .btl_atomic_op = op_only,
    .btl_atomic_fop = fetch_and_op,
    .btl_atomic_cswap = compare_and_swap,
    .btl_register_mem = register_memory,
    .btl_deregister_mem = deregister_memory,
    .btl_dump = mca_btl_base_dump,
};

void mca_btl_dgram_rdma_open(void)
{
    mca_btl_dgram_rdma_module.btl_del_procs = mca_btl_dgram_module.btl_del_procs;
    mca_btl_dgram_rdma_module.btl_finalize = mca_btl_dgram_module.btl_finalize;
    OBJ_CONSTRUCT(&calls, opal_free_list_t);
    /* With no items to begin with, this allocates nothing and cannot fail. */
    (void)opal_free_list_init(&calls, sizeof(call_t), (size_t)opal_cache_line_size,
                              OBJ_CLASS(call_t), 0, 0, 0, -1, CALLS_PER_GROWTH, NULL, 0, NULL, NULL,
                              NULL);
}

void mca_btl_dgram_rdma_close(void)
{
    OBJ_DESTRUCT(&calls);
}
