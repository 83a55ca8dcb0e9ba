#pragma once
#include "conditionvariable.h"

namespace marl
{
class WaitGroup
{
  public:
    explicit WaitGroup(int count) : shared(std::make_shared<State>())
    {
        shared->left = count;
    }
    bool done() const
    {
        lock held(shared->guard);
        if (!--shared->left)
            shared->emptied.notify_all();
        return !shared->left;
    }
    void wait() const
    {
        lock held(shared->guard);
        shared->emptied.wait(held, [this] { return !shared->left; });
    }

  private:
    struct State {
        int left = 0;
        std::mutex guard;
        ConditionVariable emptied;
    };
    std::shared_ptr<State> shared;
};
} // namespace marl
