#pragma once
#include "scheduler.h"

#include <condition_variable>

namespace marl
{
class ConditionVariable : public std::condition_variable
{
  public:
    ConditionVariable(Allocator * = Allocator::Default)
    {
    }
};
} // namespace marl
