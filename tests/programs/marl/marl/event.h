#pragma once
#include "conditionvariable.h"

namespace marl
{
class Event
{
  public:
    void signal()
    {
        lock held(guard);
        is_set = true;
        changed.notify_all();
    }
    void wait()
    {
        lock held(guard);
        changed.wait(held, [this] { return is_set; });
    }

  private:
    bool is_set = false;
    std::mutex guard;
    ConditionVariable changed;
};
} // namespace marl
