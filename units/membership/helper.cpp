#include "units/membership/helper.hpp"

#include "units/membership/live/data_disk.hpp"
#include "units/membership/live/join_listener.hpp"
#include "units/membership/live/live_world.hpp"
#include "units/membership/node_membership.hpp"

namespace blackstart {

Result<> run_membership(io::Loop& loop, io::Reporter& reporter, const Json& config) {
    const auto settings = TRY(from_json_value<MembershipConfig>(config));
    const std::string late_disk = membership::wait_for_data_disk(loop, reporter, {.data = settings.data_dir});
    membership::LiveWorld world(loop, {.data = settings.data_dir});
    membership::NodeMembership node(world, settings);
    std::optional<membership::JoinListener> listener;
    if (node.server) listener.emplace(loop, node.member, node.server->service);

    // Routines wake one another, so a report is worth making only once they have settled.
    io::Timer settle(loop);
    node.member.on_progress = [&] {
        if (settle.pending()) return;
        settle.start(20ms, [&] { reporter.report(late_disk.empty() ? node.member.problem() : late_disk); });
    };
    node.member.on_progress();
    loop.run();
    return {};
}

}  // namespace blackstart
