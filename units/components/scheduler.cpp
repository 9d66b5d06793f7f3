#include "units/components/components.hpp"
#include "units/components/elected.hpp"

namespace blackstart {

Unit scheduler_unit(const Node& node) {
    // A leader that is cut off works on for a retry's 2 s, this deadline, and half of it again while it tries to
    // release its Lease. With the usual 10 s, that is 2 s longer than the Lease lasts.
    const Flags::List election_flags{{"leader-elect-renew-deadline", "8s"}};
    return elected_unit(node,
                        {.name = "scheduler",
                         .chosen_program = node.settings.scheduler_path,
                         .client = Identity::scheduler,
                         .serving = Identity::scheduler_serving,
                         .port = 10259,
                         .given_flags = node.settings.scheduler_args,
                         .election_flags = election_flags},
                        Flags(node.settings.scheduler_args, {}));
}

}  // namespace blackstart
