#pragma once
#include "task.h"

#include <memory>
#include <mutex>

namespace marl
{
struct Allocator {
    static constexpr Allocator *Default = nullptr;
};
using lock = std::unique_lock<std::mutex>;
void enqueue(Task &&task);
inline void schedule(Task &&task)
{
    enqueue(std::move(task));
}
} // namespace marl
