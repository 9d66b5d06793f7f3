#include "units/components/components.hpp"
#include "units/components/elected.hpp"

namespace blackstart {

Unit scheduler_unit(const Node& node) {
    return elected_unit(node,
                        {.name = "scheduler",
                         .chosen_program = node.settings.scheduler_path,
                         .client = Identity::scheduler,
                         .serving = Identity::scheduler_serving,
                         .port = 10259,
                         .given_flags = node.settings.scheduler_args},
                        Flags(node.settings.scheduler_args, {}));
}

}  // namespace blackstart
