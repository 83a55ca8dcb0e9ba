#include "cli/subject.h"

void refuse_within(const invocation *call)
{
    check_no_within(&call->named, call->command->name);
    fail_on_error(&call->status);
}
