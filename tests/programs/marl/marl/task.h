#pragma once
#include <functional>

namespace marl
{
class Task
{
  public:
    using Function = std::function<void()>;
    enum class Flags { None };
    Task() = default;
    Task(Function body, Flags = Flags::None) : function(std::move(body))
    {
    }
    void operator()() const
    {
        function();
    }

  private:
    Function function;
};
} // namespace marl
