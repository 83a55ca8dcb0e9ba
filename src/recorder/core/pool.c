/* Small blocks for fibers and their stacks, which come and go by the thousand. */
#include "recorder/core/process.h"

enum { WISPI_SMALLEST_BLOCK = 256, WISPI_POOL_STEP = 64 * 1024 };

/* WISPI_POOL_CLASSES if it is too large for the pool. */
WISPI_PRIVATE size_t wispi_class_of(size_t size)
{
    size_t size_class = 0;
    while (size_class < WISPI_POOL_CLASSES && size > (size_t)WISPI_SMALLEST_BLOCK << size_class)
        size_class++;
    return size_class;
}

WISPI_PRIVATE wispi_pool *wispi_lock_pool(void)
{
    wispi_pool *pool = &wispi_process.unshared->pool;
    uint32_t attempts = 0;
    while (WISPI_SWAP(&pool->lock, 1u) && wispi_os_await_holder(attempts++))
        continue;
    return pool;
}

WISPI_INTERNAL void *wispi_take_block_of(size_t size)
{
    size_t size_class = wispi_class_of(size);
    wispi_pool *pool;
    void *block;
    if (size_class == WISPI_POOL_CLASSES)
        return wispi_os_allocate(size);
    size = (size_t)WISPI_SMALLEST_BLOCK << size_class;
    pool = wispi_lock_pool();
    block = pool->free_blocks[size_class];
    if (block) {
        pool->free_blocks[size_class] = *(void **)block;
        memset(block, 0, size);
    } else {
        if (pool->room < size) {
            pool->bytes = (char *)wispi_os_allocate(WISPI_POOL_STEP);
            pool->room = pool->bytes ? WISPI_POOL_STEP : 0;
        }
        if (pool->bytes)
            block = pool->bytes + (pool->room -= size);
    }
    WISPI_RELEASE(&pool->lock, 0u);
    return block;
}

WISPI_INTERNAL void wispi_return_block(void *block, size_t size)
{
    size_t size_class = wispi_class_of(size);
    wispi_pool *pool;
    if (block && size_class == WISPI_POOL_CLASSES)
        wispi_os_free(block, size);
    if (!block || size_class == WISPI_POOL_CLASSES)
        return;
    pool = wispi_lock_pool();
    *(void **)block = pool->free_blocks[size_class];
    pool->free_blocks[size_class] = block;
    WISPI_RELEASE(&pool->lock, 0u);
}
