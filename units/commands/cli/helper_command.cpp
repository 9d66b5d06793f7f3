#include "supervisor/base/log.hpp"
#include "supervisor/control/history.hpp"
#include "units/commands/cli/commands.hpp"
#include "units/components/unit_table.hpp"

namespace blackstart {

int helper_main(const Strings& arguments) {
    const UnitRow* row = arguments.size() == 2 ? find_unit_row(arguments[0]) : nullptr;
    if (row) {
        const auto common = read_json_file<kit::CommonConfig>(arguments[1]);
        if (common) control::send_events_to_supervisor(common->run_dir);
    }
    const Result<> outcome = row && row->run ? kit::run_helper(row->run, row->identity, arguments[1])
                                             : fail("usage: blackstart helper NAME FILE");
    if (!outcome) log::error("{}", outcome.error().message);
    return outcome ? 0 : 1;
}

}  // namespace blackstart
