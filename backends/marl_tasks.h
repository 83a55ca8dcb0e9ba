/* A part of marl.h. marl has no hooks for tasks and waits, so its headers are read here under other
 * names, and classes with the same layout take their places. Files that were compiled without this
 * still link and run. */
#ifndef WISPI_MARL_TASKS_H
#define WISPI_MARL_TASKS_H

#include <atomic>
#include <string>

#define Task wispi_marl_plain_task
#include "marl/task.h"
#undef Task

/* The line that makes a task. */
struct wispi_marl_place {
    explicit wispi_marl_place(const char *in, unsigned at) : file(in), line(at)
    {
    }
    const char *file;
    unsigned line;
};
#define WISPI_MARL_HERE                                                                            \
    wispi_marl_place place = wispi_marl_place(__builtin_FILE(), __builtin_LINE())

WISP_NO_INSTRUMENT inline wisp_site *wispi_marl_task_site(wispi_marl_place place)
{
    static thread_local struct {
        const char *file;
        unsigned line;
        wisp_site *site;
    } known[16];
    auto &entry = known[place.line % 16];
    if (entry.file != place.file || entry.line != place.line) {
        const char *slash = std::strrchr(place.file, '/');
        std::string name = "task";
        if (place.line)
            name += " " + std::string(slash ? slash + 1 : place.file) + ":" +
                    std::to_string(place.line);
        wisp_site *site = wisp_site_create(name.data(), name.size(), place.file,
                                           std::strlen(place.file), place.line, nullptr, 0);
        entry = {place.file, place.line,
                 wispi_site_with_flags(site, WISPI_SITE_TASK | WISPI_SITE_SCOPED)};
    }
    return entry.site;
}

__attribute__((visibility("default"))) WISP_NO_INSTRUMENT inline uint64_t wispi_marl_next_id()
{
    static std::atomic<uint64_t> last;
    return ++last;
}

struct wispi_marl_traced_function {
    WISP_NO_INSTRUMENT void operator()() const
    {
        WISPI_FLAGGED_FLOW(WISPI_SITE_RUNTIME, wisp_read_next, "task", id);
        wispi_scope span(site ? wispi_begin(site, 1) : WISPI_TOKEN_NONE);
        WISP_ARG_INT("queued_ns", wisp_now() - made_at);
        function();
    }
    std::function<void()> function;
    wisp_site *site;
    uint64_t id, made_at;
};

WISP_NO_INSTRUMENT inline std::function<void()> wispi_marl_trace(std::function<void()> function,
                                                                 wispi_marl_place place)
{
    if (!function || !WISP_ENABLED())
        return function;
    wispi_marl_traced_function traced = {std::move(function), wispi_marl_task_site(place),
                                         wispi_marl_next_id(), wisp_now()};
    WISPI_FLAGGED_FLOW(WISPI_SITE_RUNTIME, wisp_write, "task", traced.id);
    return std::function<void()>(std::move(traced));
}

namespace marl
{

class Task : public wispi_marl_plain_task
{
  public:
    Task() = default;
    Task(Function body, Flags given = Flags::None, WISPI_MARL_HERE)
        : wispi_marl_plain_task(wispi_marl_trace(std::move(body), place), given)
    {
    }
    WISP_NO_INSTRUMENT void operator()() const
    {
        bool was_idle = wispi_marl_set_idle(false);
        wispi_marl_plain_task::operator()();
        wispi_marl_set_idle(was_idle);
    }
    Task &operator=(Function body)
    {
        return *this = Task(std::move(body), Flags::None, wispi_marl_place("", 0));
    }
};

} // namespace marl

#define schedule wispi_marl_schedule
#include "marl/scheduler.h"
#undef schedule

#define ConditionVariable wispi_marl_plain_condition
#include "marl/conditionvariable.h"
#undef ConditionVariable

namespace marl
{

inline void schedule(Task &&task)
{
    wispi_marl_schedule(std::move(task));
}

template <typename Function> inline void schedule(Function &&function, WISPI_MARL_HERE)
{
    wispi_marl_schedule(Task(std::forward<Function>(function), Task::Flags::None, place));
}

/* No default argument can follow a pack, so these tasks have no line. */
template <typename Function, typename First, typename... Rest>
inline void schedule(Function &&function, First &&first, Rest &&...rest)
{
    wispi_marl_schedule(Task(std::bind(std::forward<Function>(function), std::forward<First>(first),
                                       std::forward<Rest>(rest)...),
                             Task::Flags::None, wispi_marl_place("", 0)));
}

enum wispi_marl_wait_kind {
    WISPI_MARL_CONDITION,
    WISPI_MARL_EVENT,
    WISPI_MARL_GROUP,
    WISPI_MARL_TICKET
};

/* A wait that need not block is recorded too, since it still depends on its waker. */
template <wispi_marl_wait_kind kind> class wispi_marl_condition : public wispi_marl_plain_condition
{
  public:
    wispi_marl_condition(Allocator *allocator = Allocator::Default)
        : wispi_marl_plain_condition(allocator)
    {
    }
    void notify_one()
    {
        wake();
        wispi_marl_plain_condition::notify_one();
    }
    void notify_all()
    {
        wake();
        wispi_marl_plain_condition::notify_all();
    }
    template <typename Predicate> void wait(marl::lock &held, Predicate &&predicate)
    {
        waiting span(this);
        wispi_marl_plain_condition::wait(held, std::forward<Predicate>(predicate));
    }
    template <typename Duration, typename Predicate>
    bool wait_for(marl::lock &held, const Duration &duration, Predicate &&predicate)
    {
        waiting span(this);
        return wispi_marl_plain_condition::wait_for(held, duration,
                                                    std::forward<Predicate>(predicate));
    }
    template <typename Time, typename Predicate>
    bool wait_until(marl::lock &held, const Time &time, Predicate &&predicate)
    {
        waiting span(this);
        return wispi_marl_plain_condition::wait_until(held, time,
                                                      std::forward<Predicate>(predicate));
    }

  private:
    WISP_NO_INSTRUMENT static wisp_site *site()
    {
        enum { flags = WISPI_SITE_WAIT | WISPI_SITE_ANY_WAKE };
        static wisp_site sites[] = {
            WISPI_SITE("marl condition", flags), WISPI_SITE("marl event", flags),
            WISPI_SITE("marl wait group", flags), WISPI_SITE("marl ticket", flags)};
        return sites + kind;
    }
    WISP_NO_INSTRUMENT void wake() const
    {
        wisp_wake(site(), WISPI_KEY(this));
    }
    struct waiting {
        WISP_NO_INSTRUMENT explicit waiting(const void *condition)
        {
            wisp_wait_begin(site(), WISPI_KEY(condition));
        }
        WISP_NO_INSTRUMENT ~waiting()
        {
            wisp_wait_end();
        }
    };
};

class ConditionVariable : public wispi_marl_condition<WISPI_MARL_CONDITION>
{
  public:
    using wispi_marl_condition::wispi_marl_condition;
};

} // namespace marl

/* These come first, so that the macros below do not reach them. */
#include "marl/containers.h"
#include "marl/pool.h"

#define ConditionVariable wispi_marl_condition<marl::WISPI_MARL_EVENT>
#include "marl/event.h"
#undef ConditionVariable

#define ConditionVariable wispi_marl_condition<marl::WISPI_MARL_TICKET>
#include "marl/ticket.h"
#undef ConditionVariable

#define ConditionVariable wispi_marl_condition<marl::WISPI_MARL_GROUP>
#define WaitGroup wispi_marl_plain_group
#include "marl/waitgroup.h"
#undef WaitGroup
#undef ConditionVariable

namespace marl
{

/* Only the last call of done wakes the group, but a wait needs them all. */
class WaitGroup : public wispi_marl_plain_group
{
  public:
    using wispi_marl_plain_group::wispi_marl_plain_group;
    bool done() const
    {
        WISPI_FLAGGED_FLOW(WISPI_SITE_RUNTIME | WISPI_SITE_GATHERS, wisp_send, "marl done", key());
        return wispi_marl_plain_group::done();
    }
    void wait() const
    {
        wispi_marl_plain_group::wait();
        WISPI_FLAGGED_FLOW(WISPI_SITE_RUNTIME | WISPI_SITE_GATHERS, wisp_receive, "marl done",
                           key());
    }

  private:
    /* Its one member is a pointer to what its copies share. */
    WISP_NO_INSTRUMENT uint64_t key() const
    {
        const void *first_word;
        static_assert(sizeof(*this) == sizeof(std::shared_ptr<int>),
                      "marl's WaitGroup has changed");
        std::memcpy(&first_word, static_cast<const void *>(this), sizeof first_word);
        return WISPI_KEY(first_word);
    }
};

} // namespace marl

#endif
