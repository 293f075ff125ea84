/* SPDX-License-Identifier: BSD-3-Clause */

/* Fillers for the slots of libfabric's tables that a datagram provider has no use for. */
#ifndef FASTUDP_UNSUPPORTED_H
#define FASTUDP_UNSUPPORTED_H

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#define UNSUPPORTED(result, name, ...)     \
    static inline result name(__VA_ARGS__) \
    {                                      \
        return -FI_ENOSYS;                 \
    }

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN: libfabric fixes the signatures. */
/* clang-format off */
UNSUPPORTED(int, no_bind, fid_t fid, fid_t other, uint64_t flags)
UNSUPPORTED(int, no_control, fid_t fid, int command, void *argument)
UNSUPPORTED(int, no_ops_open, fid_t fid, const char *name, uint64_t flags, void **ops,
            void *context)

UNSUPPORTED(int, no_passive_ep, struct fid_fabric *fabric, struct fi_info *info,
            struct fid_pep **pep, void *context)
UNSUPPORTED(int, no_wait_open, struct fid_fabric *fabric, struct fi_wait_attr *attr,
            struct fid_wait **set)

UNSUPPORTED(int, no_scalable_ep, struct fid_domain *domain, struct fi_info *info,
            struct fid_ep **ep, void *context)
UNSUPPORTED(int, no_cntr_open, struct fid_domain *domain, struct fi_cntr_attr *attr,
            struct fid_cntr **counter, void *context)
UNSUPPORTED(int, no_poll_open, struct fid_domain *domain, struct fi_poll_attr *attr,
            struct fid_poll **set)
UNSUPPORTED(int, no_stx_ctx, struct fid_domain *domain, struct fi_tx_attr *attr,
            struct fid_stx **stx, void *context)
UNSUPPORTED(int, no_srx_ctx, struct fid_domain *domain, struct fi_rx_attr *attr,
            struct fid_ep **ep, void *context)
UNSUPPORTED(int, no_mr_regv, fid_t fid, const struct iovec *iov, size_t count, uint64_t access,
            uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **mr, void *context)
UNSUPPORTED(int, no_mr_regattr, fid_t fid, const struct fi_mr_attr *attr, uint64_t flags,
            struct fid_mr **mr)

UNSUPPORTED(ssize_t, no_eq_write, struct fid_eq *eq, uint32_t event, const void *buffer,
            size_t length, uint64_t flags)
UNSUPPORTED(ssize_t, no_eq_sread, struct fid_eq *eq, uint32_t *event, void *buffer, size_t length,
            int timeout, uint64_t flags)

UNSUPPORTED(int, no_av_insertsvc, struct fid_av *av, const char *node, const char *service,
            fi_addr_t *address, uint64_t flags, void *context)
UNSUPPORTED(int, no_av_insertsym, struct fid_av *av, const char *node, size_t nodes,
            const char *service, size_t services, fi_addr_t *address, uint64_t flags, void *context)

UNSUPPORTED(ssize_t, no_cq_readfrom, struct fid_cq *cq, void *entries, size_t count,
            fi_addr_t *sources)
UNSUPPORTED(ssize_t, no_cq_sread, struct fid_cq *cq, void *entries, size_t count,
            const void *condition, int timeout)
UNSUPPORTED(ssize_t, no_cq_sreadfrom, struct fid_cq *cq, void *entries, size_t count,
            fi_addr_t *sources, const void *condition, int timeout)
UNSUPPORTED(int, no_cq_signal, struct fid_cq *cq)

UNSUPPORTED(int, no_tx_ctx, struct fid_ep *ep, int index, struct fi_tx_attr *attr,
            struct fid_ep **tx, void *context)
UNSUPPORTED(int, no_rx_ctx, struct fid_ep *ep, int index, struct fi_rx_attr *attr,
            struct fid_ep **rx, void *context)
UNSUPPORTED(ssize_t, no_size_left, struct fid_ep *ep)

UNSUPPORTED(int, no_setname, fid_t fid, void *address, size_t length)
UNSUPPORTED(int, no_getpeer, struct fid_ep *ep, void *address, size_t *length)
UNSUPPORTED(int, no_connect, struct fid_ep *ep, const void *address, const void *data,
            size_t length)
UNSUPPORTED(int, no_listen, struct fid_pep *pep)
UNSUPPORTED(int, no_accept, struct fid_ep *ep, const void *data, size_t length)
UNSUPPORTED(int, no_reject, struct fid_pep *pep, fid_t handle, const void *data, size_t length)
UNSUPPORTED(int, no_shutdown, struct fid_ep *ep, uint64_t flags)
UNSUPPORTED(int, no_join, struct fid_ep *ep, const void *address, uint64_t flags,
            struct fid_mc **group, void *context)

UNSUPPORTED(ssize_t, no_inject, struct fid_ep *ep, const void *buffer, size_t length, fi_addr_t to)
UNSUPPORTED(ssize_t, no_senddata, struct fid_ep *ep, const void *buffer, size_t length, void *desc,
            uint64_t data, fi_addr_t to, void *context)
UNSUPPORTED(ssize_t, no_injectdata, struct fid_ep *ep, const void *buffer, size_t length,
            uint64_t data, fi_addr_t to)
/* clang-format on */
/* NOLINTEND */
#pragma GCC diagnostic pop

/* The initializer of a struct fi_ops. */
#define FASTUDP_FID_OPS(close_function, bind_function, control_function)                   \
    {                                                                                      \
        .size = sizeof(struct fi_ops), .close = (close_function), .bind = (bind_function), \
        .control = (control_function), .ops_open = no_ops_open,                            \
    }

#endif
