/* Makes spans right across co_await, in C++20. Each coroutine gets a fiber, on which the coroutines
 * that it awaits run too, so their spans nest in its own.
 *
 *     struct promise_type : wisp::promise {
 *         auto initial_suspend() { return traced(std::suspend_always{}); }
 *         auto final_suspend() noexcept { return finished(resume_caller{}); }
 *     };
 *
 * A promise with its own await_transform or yield_value passes their results through `traced`. */
#ifndef WISPI_COROUTINE_H
#define WISPI_COROUTINE_H

#include "wisp.h"

#include <atomic>
#include <coroutine>
#include <type_traits>
#include <utility>

/* A coroutine may resume on another thread, so no address of a thread's variable may be kept. */
#ifdef _MSC_VER
#define WISPI_NEVER_INLINED __declspec(noinline)
#else
#define WISPI_NEVER_INLINED __attribute__((noinline)) WISP_NO_INSTRUMENT
#endif

namespace wisp
{

class promise
{
    template <typename Awaitable> static decltype(auto) awaiter_of(Awaitable &&given)
    {
        if constexpr (requires { std::forward<Awaitable>(given).operator co_await(); })
            return std::forward<Awaitable>(given).operator co_await();
        else if constexpr (requires { operator co_await(std::forward<Awaitable>(given)); })
            return operator co_await(std::forward<Awaitable>(given));
        else
            return std::forward<Awaitable>(given);
    }

    /* It may be ready at once, or be destroyed with its coroutine while that is suspended. */
    template <typename Awaiter, bool is_task> struct traced_awaiter {
        promise &self;
        Awaiter inner;

        ~traced_awaiter()
        {
            self.enter();
        }
        bool await_ready()
        {
            return inner.await_ready();
        }
        /* Another thread may resume the coroutine before the inner call has returned. */
        template <typename Promise> auto await_suspend(std::coroutine_handle<Promise> handle)
        {
            uint64_t left = self.leave(handle.address());
            if constexpr (is_task && std::is_class_v<decltype(inner.await_suspend(handle))>) {
                auto child = inner.await_suspend(handle);
                lend(left, child.address());
                return child;
            } else {
                return inner.await_suspend(handle);
            }
        }
        decltype(auto) await_resume()
        {
            self.enter();
            return inner.await_resume();
        }
    };

  public:
    promise() = default;
    promise(const promise &) = delete;
    promise &operator=(const promise &) = delete;
    ~promise()
    {
        finish();
    }

    /* For co_await: what is awaited lasts to the end of that expression, so it is not moved. */
    template <typename Awaitable> auto await_transform(Awaitable &&given)
    {
        using awaiter = decltype(awaiter_of(std::forward<Awaitable>(given)));
        constexpr bool is_task = requires
        {
            typename std::remove_cvref_t<Awaitable>::promise_type;
        };
        return traced_awaiter<awaiter, is_task>{*this, awaiter_of(std::forward<Awaitable>(given))};
    }

    /* For an awaiter that one of the promise's own functions returns. */
    template <typename Awaiter> auto traced(Awaiter given)
    {
        return traced_awaiter<Awaiter, false>{*this, std::move(given)};
    }

    /* For the one from final_suspend. */
    template <typename Awaiter> Awaiter finished(Awaiter given) noexcept
    {
        finish();
        return given;
    }

  private:
    struct thread_state {
        uint64_t fiber;
        uint64_t lent_fiber; /* For the coroutine with this frame, which is about to start. */
        const void *borrower;
    };

    WISPI_NEVER_INLINED static thread_state &here()
    {
        static thread_local thread_state state;
        std::atomic_signal_fence(std::memory_order_seq_cst);
        return state;
    }

    WISPI_NEVER_INLINED static void lend(uint64_t lent, const void *child)
    {
        here().lent_fiber = lent;
        here().borrower = child;
    }

    WISPI_NEVER_INLINED void enter()
    {
        thread_state &thread = here();
        if (is_running)
            return;
        if (!fiber)
            fiber = frame && thread.borrower == frame ? thread.lent_fiber : WISPI_KEY(this);
        thread.borrower = nullptr;
        is_running = true;
        outer_fiber = std::exchange(thread.fiber, fiber);
        WISP_FIBER_SWITCH(fiber);
    }

    WISPI_NEVER_INLINED uint64_t leave(const void *own_frame)
    {
        frame = own_frame;
        if (std::exchange(is_running, false)) {
            here().fiber = outer_fiber;
            WISP_FIBER_SWITCH(outer_fiber);
        }
        return fiber;
    }

    WISPI_NEVER_INLINED void finish()
    {
        if (leave(frame) == WISPI_KEY(this))
            WISP_FIBER_END(fiber);
        fiber = 0;
    }

    uint64_t fiber = 0, outer_fiber = 0;
    const void *frame = nullptr;
    bool is_running = false;
};

} // namespace wisp

#endif
