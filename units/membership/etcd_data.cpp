#include "units/membership/etcd_data.hpp"

namespace blackstart::membership {

bool has_etcd_data(const Member& member) {
    return member.world.exists(member.paths.etcd_data() / "member/wal");
}

Result<Path> set_etcd_data_aside(Member& member, std::string_view occasion) {
    World& world = member.world;
    const Path folder = member.paths.etcd_data();
    auto stamp = world.calendar_time().time_since_epoch().count();
    const auto sibling = [&] { return Path(fmt::format("{}-old-{}", folder, stamp)); };
    const auto within = [&] { return folder / fmt::format("old-{}", stamp); };
    while (world.exists(sibling() / "member") || world.exists(within())) ++stamp;

    // This first step needs neither room nor another disk, and etcd often has one of its own.
    TRY(world.move(folder / "member", within()));
    const std::string note = fmt::format(
        "For {}, etcd's data was set aside: in member/ here, or else in {}. Nothing uses it.\n", occasion, within());
    const bool beside = world.write(sibling() / "README", note, 0600) && world.move(within(), sibling() / "member");
    return beside ? sibling() / "member" : within();
}

}  // namespace blackstart::membership
